find_package(CURL 7.85 REQUIRED)
botguard_module(web
  SOURCES client.cpp url.cpp
  USES core
  LIBRARIES CURL::libcurl fmt::fmt)
target_compile_definitions(botguard_web PRIVATE BOTGUARD_VERSION="${PROJECT_VERSION}")
