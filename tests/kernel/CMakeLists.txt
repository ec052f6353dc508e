botguard_test(kernel
  SOURCES attach_test.cpp host_test.cpp verdict_test.cpp
  USES enforce
  LIBRARIES PkgConfig::libbpf
  LABEL kernel)
