botguard_test(lookup
  SOURCES lookup_test.cpp
  USES lookup config)
