find_package(CLI11 REQUIRED)
find_package(SQLite3 REQUIRED)
add_executable(botguardctl
  ban_commands.cpp daemon_commands.cpp daemon_link.cpp doctor_command.cpp foreign_bans.cpp
  init_command.cpp log_commands.cpp log_input.cpp main.cpp notify_command.cpp output.cpp
  page_file.cpp query_commands.cpp replay_command.cpp targets.cpp top_command.cpp tune_command.cpp
  web_servers.cpp)
target_compile_definitions(botguardctl PRIVATE BOTGUARD_VERSION="${PROJECT_VERSION}")
target_link_libraries(botguardctl PRIVATE
  botguard_config botguard_control botguard_report Boost::json CLI11::CLI11 fmt::fmt SQLite::SQLite3)
set_target_properties(botguardctl PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Parsing one command line gains nothing from the optimiser, which takes half a minute over CLI11.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS botguardctl)
