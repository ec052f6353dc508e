botguard_module(control
  SOURCES client.cpp server.cpp
  USES core loop)
