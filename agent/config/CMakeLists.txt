find_package(tomlplusplus REQUIRED)
botguard_module(config
  SOURCES config.cpp feeds.cpp fleet.cpp gate.cpp log_sources.cpp lookup.cpp metrics.cpp
          mirror_source.cpp notify.cpp rule_crawlers.cpp rule_keys.cpp rules.cpp rules_text.cpp
          section.cpp waves.cpp
  USES bans core detect enforce feeds fleet gate lookup metrics notify source web
  LIBRARIES tomlplusplus::tomlplusplus fmt::fmt)
