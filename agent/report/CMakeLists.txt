botguard_module(report
  SOURCES chart.cpp html.cpp page.cpp replay.cpp traffic.cpp tune.cpp
  USES core detect
  LIBRARIES Boost::headers fmt::fmt)
