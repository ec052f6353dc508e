find_package(simdjson REQUIRED)

botguard_module(parse
  SOURCES
    common_head.cpp common_log.cpp envelope.cpp escapes.cpp fields.cpp format_string.cpp
    haproxy_log.cpp json_keys.cpp json_log.cpp log_parser.cpp log_time.cpp pattern_log.cpp
    values.cpp
  USES core
  LIBRARIES simdjson::simdjson)
