botguard_test(core
  SOURCES ban_table_test.cpp loop_test.cpp values_test.cpp
  USES core loop
  LIBRARIES rapidcheck)
