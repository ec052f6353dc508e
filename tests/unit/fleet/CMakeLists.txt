botguard_test(fleet
  SOURCES fleet_test.cpp
  USES fleet config
  LIBRARIES rapidcheck)
