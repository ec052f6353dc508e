# botguard_module(NAME SOURCES file... [USES module...] [LIBRARIES target...])
#
# One static library for each module. It links only the modules that it names, so a dependency that
# points the wrong way fails to link. Libraries stay private: they appear in no public header.
function(botguard_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;LIBRARIES")
  list(TRANSFORM arg_USES PREPEND botguard_)
  add_library(botguard_${name} STATIC ${arg_SOURCES})
  target_include_directories(botguard_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(botguard_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LIBRARIES})
endfunction()
