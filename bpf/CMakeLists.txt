pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET GLOBAL libbpf>=1.1)
find_program(BPF_CLANG clang REQUIRED)
find_program(BPFTOOL bpftool HINTS /usr/sbin REQUIRED)

# botguard_skeleton(NAME)
#
# Compiles NAME.bpf.c and embeds it in NAME.skel.h, which the target NAME_skeleton provides.
function(botguard_skeleton name)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.bpf.c)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${stem}.skel.h BYPRODUCTS ${stem}.unlinked.o ${stem}.o
    COMMAND ${BPF_CLANG} -target bpf -mcpu=v2 -O2 -g -Wall -Wextra -Wno-missing-field-initializers
      $<$<BOOL:${BOTGUARD_WERROR}>:-Werror> -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.
      -I${PROJECT_SOURCE_DIR}/include -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
      -MD -MF ${stem}.d -MT ${stem}.skel.h -c ${source} -o ${stem}.unlinked.o
    # Linking drops the DWARF and keeps the BTF, which types the maps for bpftool.
    COMMAND ${BPFTOOL} gen object ${stem}.o ${stem}.unlinked.o
    COMMAND ${BPFTOOL} gen skeleton ${stem}.o name ${name}_bpf > ${stem}.skel.h
    DEPENDS ${source} DEPFILE ${stem}.d COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${name}_skeleton INTERFACE ${stem}.skel.h)
  target_include_directories(${name}_skeleton SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name}_skeleton INTERFACE PkgConfig::libbpf)
endfunction()

botguard_skeleton(botguard)
