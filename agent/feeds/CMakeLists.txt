botguard_module(feeds
  SOURCES difference.cpp feed.cpp feeds.cpp fetch.cpp list.cpp shelf.cpp
  USES bans core loop web
  LIBRARIES Boost::json fmt::fmt)
