botguard_test(feeds
  SOURCES feeds_test.cpp
  USES feeds)
