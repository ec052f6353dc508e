pkg_check_modules(cares REQUIRED IMPORTED_TARGET libcares)
pkg_check_modules(maxminddb REQUIRED IMPORTED_TARGET libmaxminddb)

botguard_module(lookup
  SOURCES
    as_database.cpp claims.cpp crawler_verifier.cpp file_watch.cpp live_as_database.cpp
    live_ranges.cpp offline.cpp published_ranges.cpp resolver.cpp
  USES core detect loop web
  LIBRARIES PkgConfig::cares PkgConfig::maxminddb Boost::json fmt::fmt)
