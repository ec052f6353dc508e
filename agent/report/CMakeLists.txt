botguard_module(report
  SOURCES replay.cpp
  USES core detect
  LIBRARIES Boost::headers fmt::fmt)
