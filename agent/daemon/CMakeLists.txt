find_package(CLI11 REQUIRED)
pkg_check_modules(CAP_NG REQUIRED IMPORTED_TARGET libcap-ng)
add_executable(botguardd
  ban_calls.cpp bans_status.cpp commands.cpp connection_closer.cpp daemon.cpp directories.cpp
  engine.cpp feeds_part.cpp fleet_part.cpp gate_part.cpp handover.cpp host_watch.cpp
  inspect_calls.cpp kernel.cpp kernel_status.cpp kernel_thread.cpp log.cpp lookup_part.cpp main.cpp
  metrics_part.cpp notices.cpp notify_part.cpp privileges.cpp proof_part.cpp query_calls.cpp
  relief_calls.cpp service_manager.cpp sources_part.cpp status.cpp waves_part.cpp)
target_compile_definitions(botguardd PRIVATE BOTGUARD_VERSION="${PROJECT_VERSION}")
target_link_libraries(botguardd PRIVATE
  botguard_config botguard_control Boost::json CLI11::CLI11 PkgConfig::CAP_NG spdlog::spdlog)
set_target_properties(botguardd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Parsing one command line gains nothing from the optimiser, which takes half a minute over CLI11.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS botguardd DESTINATION sbin)
