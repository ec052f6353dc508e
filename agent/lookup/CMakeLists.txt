pkg_check_modules(maxminddb REQUIRED IMPORTED_TARGET libmaxminddb)

botguard_module(lookup
  SOURCES as_database.cpp offline.cpp published_ranges.cpp
  USES core detect loop
  LIBRARIES PkgConfig::maxminddb Boost::json fmt::fmt)
