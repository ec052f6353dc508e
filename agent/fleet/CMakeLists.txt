find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET hiredis)
botguard_module(fleet
  SOURCES connection.cpp dial.cpp exchange.cpp fact.cpp fleet.cpp layout.cpp ledger.cpp replica.cpp
          stream.cpp url.cpp window_sums.cpp
  USES bans core loop
  LIBRARIES PkgConfig::HIREDIS OpenSSL::SSL fmt::fmt)
