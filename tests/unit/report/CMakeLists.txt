botguard_test(report SOURCES report_test.cpp waves_test.cpp USES report config)
