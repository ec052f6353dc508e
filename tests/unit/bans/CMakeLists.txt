find_package(SQLite3 REQUIRED)
botguard_test(bans
  SOURCES ban_book_test.cpp
  USES bans
  LIBRARIES SQLite::SQLite3)
