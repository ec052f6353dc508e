botguard_skeleton(vary_source)

add_executable(packet_bench packet_bench.cpp)
target_include_directories(packet_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(packet_bench PRIVATE
  XDP_FILTER_DIRECTORY="/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/bpf")
target_link_libraries(packet_bench PRIVATE
  botguard_enforce vary_source_skeleton benchmark::benchmark)
