find_package(SQLite3 REQUIRED)
botguard_module(bans
  SOURCES ban_book.cpp journal.cpp schema.cpp sqlite.cpp store.cpp
  USES core loop
  LIBRARIES SQLite::SQLite3 fmt::fmt)
