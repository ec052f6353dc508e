botguard_test(notify
  SOURCES notify_test.cpp
  USES notify
  LIBRARIES Boost::json)
