botguard_module(http
  SOURCES connection.cpp listener.cpp message.cpp server.cpp wire.cpp
  USES core loop
  LIBRARIES Boost::headers)
