botguard_test(config
  SOURCES config_test.cpp identity_test.cpp
  USES config)
