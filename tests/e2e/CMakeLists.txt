# Debian's interpreter, since that is the one that its pytest package serves.
find_program(SYSTEM_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH REQUIRED)
# Found by pattern, as pytest itself would, so that no test file can be left out.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME e2e.${name} COMMAND ${SYSTEM_PYTHON} -m pytest ${file})
  set_tests_properties(e2e.${name} PROPERTIES
    LABELS e2e TIMEOUT 900 SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in "
    ENVIRONMENT "BOTGUARD_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
endforeach()
