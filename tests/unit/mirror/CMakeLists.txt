botguard_test(mirror
  SOURCES capture_file_test.cpp frames_test.cpp http_test.cpp tcp_test.cpp
  USES mirror
  LIBRARIES rapidcheck)
