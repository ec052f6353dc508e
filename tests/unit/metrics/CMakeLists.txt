botguard_test(metrics
  SOURCES metrics_test.cpp
  USES metrics)
