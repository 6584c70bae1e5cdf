# What is installed beside the library, which Library.cmake installs with the worker.
set(share ${PROJECT_BINARY_DIR}/share)
set(packaging ${PROJECT_SOURCE_DIR}/packaging)

add_custom_command(
  OUTPUT ${share}/hutch.1 ${share}/hutch.bash ${share}/_hutch ${share}/hutch.fish
  COMMAND ${node_program} ${packaging}/manual.mjs $<TARGET_FILE:hutch> ${share}
  DEPENDS hutch ${packaging}/manual.mjs ${packaging}/commands.mjs ${packaging}/completions.mjs
    ${packaging}/hutch.1.in
  COMMENT "Writing the man page and the completions"
  VERBATIM)

# The linker and the bundler say what went in, so no list here can fall behind.
set(worker_map ${PROJECT_BINARY_DIR}/hutch-worker.map)
target_link_options(hutch-worker PRIVATE LINKER:-Map=${worker_map})
set(bundle_lists ${PROJECT_BINARY_DIR}/guest/bundled.json ${PROJECT_SOURCE_DIR}/sdk/dist/bundled.json
  ${playground}/bundled.json)
add_custom_command(
  OUTPUT ${share}/NOTICES
  COMMAND ${node_program} ${packaging}/notices.mjs ${share}/NOTICES ${worker_map}
    ${quickjs_source}/quickjs.h ${PROJECT_SOURCE_DIR}/.deps/icu ${bundle_lists}
  DEPENDS hutch hutch-worker sdk ${PROJECT_SOURCE_DIR}/sdk/dist/index.js
    ${packaging}/notices.mjs ${packaging}/notices.txt ${packaging}/system.mjs
  COMMENT "Collecting the licences"
  VERBATIM)

add_custom_target(manual_and_notices ALL DEPENDS ${share}/hutch.1 ${share}/NOTICES)

install(TARGETS hutch)
install(FILES ${share}/hutch.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${share}/hutch.bash RENAME hutch DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${share}/_hutch DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES ${share}/hutch.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES CONTRIBUTING.md LICENSE README.md SECURITY.md ${share}/NOTICES TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN node_modules EXCLUDE)

# CMake strips programs and shared libraries, but no archive.
install(CODE "
  if(CMAKE_INSTALL_DO_STRIP)
    cmake_path(APPEND CMAKE_INSTALL_PREFIX \"${CMAKE_INSTALL_LIBDIR}\" libhutch.a OUTPUT_VARIABLE archive)
    execute_process(COMMAND_ERROR_IS_FATAL ANY
      COMMAND \"${CMAKE_STRIP}\" --strip-debug \"\$ENV{DESTDIR}\${archive}\")
  endif()")
