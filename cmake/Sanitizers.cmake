set(BOTGUARD_SANITIZE "" CACHE STRING "The sanitizers to build with: address,undefined or thread")

if(BOTGUARD_SANITIZE)
  add_compile_options(-fsanitize=${BOTGUARD_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer -gline-tables-only)
  add_link_options(-fsanitize=${BOTGUARD_SANITIZE})
endif()
