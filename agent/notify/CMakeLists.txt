botguard_module(notify
  SOURCES bulletin.cpp delivery.cpp notifier.cpp outbox.cpp receiver.cpp wording.cpp
  USES core loop web
  LIBRARIES Boost::json fmt::fmt)
