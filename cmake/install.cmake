# The man pages and the shell completion, and what `cmake --install` puts where.
include(GNUInstallDirs)

set(manual_dir ${PROJECT_BINARY_DIR}/manual)
file(MAKE_DIRECTORY ${manual_dir})
add_executable(write_manual packaging/manual/main.c packaging/manual/man.c)
target_link_libraries(write_manual cli)
add_custom_command(OUTPUT ${manual_dir}/lifeboat.1 COMMAND write_manual DEPENDS write_manual
                   WORKING_DIRECTORY ${manual_dir})
add_custom_target(write_pages DEPENDS ${manual_dir}/lifeboat.1)
# So that whatever has built the binary can be installed.
add_dependencies(lifeboat write_pages)

install(TARGETS lifeboat)
file(CREATE_LINK lifeboat ${manual_dir}/kubectl-lifeboat SYMBOLIC)
install(FILES ${manual_dir}/kubectl-lifeboat TYPE BIN)
install(DIRECTORY ${manual_dir}/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 FILES_MATCHING PATTERN "*.1")
install(FILES ${manual_dir}/lifeboat.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME lifeboat)
install(FILES ${manual_dir}/_lifeboat DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES ${manual_dir}/lifeboat.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(DIRECTORY docs/ TYPE DOC)
install(FILES CHANGELOG.md TYPE DOC)
install(DIRECTORY packaging/kubernetes packaging/overlays packaging/helm packaging/examples
        DESTINATION ${CMAKE_INSTALL_DATADIR}/lifeboat)
install(FILES systemd/stateful.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/lifeboat)
install(FILES systemd/logind.conf DESTINATION lib/systemd/logind.conf.d RENAME 50-lifeboat.conf)

# The unit names the binary, and --prefix can still change where that goes.
string(CONFIGURE [[
  set(bindir "@CMAKE_INSTALL_BINDIR@")
  cmake_path(ABSOLUTE_PATH bindir BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  file(READ "@PROJECT_SOURCE_DIR@/systemd/lifeboat-agent.service" unit)
  string(REPLACE "/usr/bin/lifeboat" "${bindir}/lifeboat" unit "${unit}")
  set(installed "${CMAKE_INSTALL_PREFIX}/lib/systemd/system/lifeboat-agent.service")
  file(WRITE "$ENV{DESTDIR}${installed}" "${unit}")
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${installed}")
]] install_unit @ONLY)
install(CODE "${install_unit}")
