botguard_module(loop
  SOURCES event_loop.cpp worker.cpp
  USES core
  LIBRARIES Boost::headers Threads::Threads)
