botguard_test(http SOURCES server_test.cpp USES http)
