botguard_test(source
  SOURCES file_source_test.cpp log_files_test.cpp syslog_source_test.cpp
  USES source config)
