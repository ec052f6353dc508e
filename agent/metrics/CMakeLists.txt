botguard_module(metrics
  SOURCES exporter.cpp exposition.cpp
  USES core http
  LIBRARIES fmt::fmt)
