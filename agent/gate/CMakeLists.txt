find_package(OpenSSL REQUIRED COMPONENTS Crypto)
botguard_module(gate
  SOURCES call.cpp denial.cpp gate.cpp passes.cpp tarpit.cpp
  USES core loop http
  LIBRARIES OpenSSL::Crypto fmt::fmt)
