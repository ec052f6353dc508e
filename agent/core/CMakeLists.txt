botguard_module(core
  SOURCES address.cpp address_list.cpp ban.cpp ban_table.cpp endpoint.cpp file.cpp hash.cpp known_ranges.cpp
          listen.cpp protection.cpp range_set.cpp request.cpp result.cpp text.cpp time.cpp
  LIBRARIES Boost::headers fmt::fmt)
