# All but the two programs, which their own directories install. The Debian package holds the same.
include(GNUInstallDirs)
set(data ${CMAKE_INSTALL_DATADIR})

install(FILES deploy/man/botguardctl.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES deploy/man/botguard.toml.5 DESTINATION ${CMAKE_INSTALL_MANDIR}/man5)
install(FILES deploy/man/botguardd.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
foreach(program botguardctl botguardd)
  install(FILES deploy/completion/botguard.bash
    DESTINATION ${data}/bash-completion/completions RENAME ${program})
endforeach()
install(FILES deploy/completion/botguard.zsh
  DESTINATION ${data}/zsh/site-functions RENAME _botguard)
install(FILES deploy/systemd/botguard.sysusers DESTINATION lib/sysusers.d RENAME botguard.conf)

install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
# Web servers' snippets, dashboards, and the configuration as it was shipped.
install(DIRECTORY deploy/ DESTINATION ${data}/botguard
  REGEX "/deploy/(completion|debian|man|systemd)$" EXCLUDE)

# These two depend on the prefix, which `cmake --install --prefix` may yet change.
install(CODE "set(source [[${PROJECT_SOURCE_DIR}]])")
install(CODE "set(binary [[${PROJECT_BINARY_DIR}]])")
install(CODE [[
  set(etc ${CMAKE_INSTALL_PREFIX}/etc/botguard)
  if(CMAKE_INSTALL_PREFIX MATCHES "^/usr(/local)?$")
    set(etc /etc/botguard)
  endif()
  if(EXISTS $ENV{DESTDIR}${etc}/botguard.toml)
    message(STATUS "Keeping: $ENV{DESTDIR}${etc}/botguard.toml")
  else()
    file(INSTALL ${source}/deploy/botguard.toml DESTINATION ${etc})
  endif()

  file(READ ${source}/deploy/systemd/botguard.service unit)
  string(REGEX REPLACE "=/usr(/s?bin/botguard)" "=${CMAKE_INSTALL_PREFIX}\\1" unit "${unit}")
  string(REPLACE " /etc/botguard/" " ${etc}/" unit "${unit}")
  file(WRITE ${binary}/botguard.service "${unit}")
  file(INSTALL ${binary}/botguard.service DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/systemd/system
    MESSAGE_ALWAYS)
]])
