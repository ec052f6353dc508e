botguard_test(parse SOURCES formats_test.cpp hostile_test.cpp USES parse)
