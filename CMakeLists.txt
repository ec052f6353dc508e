cmake_minimum_required(VERSION 3.25)
project(botguard VERSION 0.1.0 LANGUAGES C CXX)

option(BOTGUARD_TESTS "Build the tests and benchmarks" OFF)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Module.cmake)

file(GLOB modules CONFIGURE_DEPENDS bpf/CMakeLists.txt agent/*/CMakeLists.txt)
if(BOTGUARD_TESTS)
  enable_testing()
  include(cmake/Testing.cmake)
  file(GLOB suites CONFIGURE_DEPENDS tests/*/CMakeLists.txt tests/*/*/CMakeLists.txt)
endif()
foreach(list_file IN LISTS modules suites)
  cmake_path(GET list_file PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()
