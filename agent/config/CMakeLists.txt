find_package(tomlplusplus REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(uses core)
foreach(module bans detect source mirror enforce gate fleet notify feeds metrics lookup web http)
  if(EXISTS ${PROJECT_SOURCE_DIR}/agent/${module}/CMakeLists.txt)
    list(APPEND uses ${module})
  endif()
endforeach()
botguard_module(config
  SOURCES ${sources}
  USES ${uses}
  LIBRARIES tomlplusplus::tomlplusplus fmt::fmt)
