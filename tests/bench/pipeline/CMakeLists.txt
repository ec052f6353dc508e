add_executable(pipeline_bench pipeline_bench.cpp)
target_link_libraries(pipeline_bench PRIVATE
  botguard_config botguard_detect botguard_parse benchmark::benchmark)
