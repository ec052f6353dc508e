botguard_test(detect
  SOURCES default_test.cpp pipeline_test.cpp profiles_test.cpp properties_test.cpp
  USES detect config
  LIBRARIES rapidcheck)
