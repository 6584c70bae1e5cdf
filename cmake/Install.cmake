# The component `programs`: both programs, the manual and the licences. Library.cmake has the other.
set(share ${PROJECT_BINARY_DIR}/share)
set(packaging ${PROJECT_SOURCE_DIR}/packaging)

add_custom_command(
  OUTPUT ${share}/hutch.1 ${share}/hutch.bash ${share}/_hutch ${share}/hutch.fish
  COMMAND ${node_program} ${packaging}/manual.mjs ${share} ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:hutch>
  DEPENDS hutch ${packaging}/manual.mjs ${packaging}/commands.mjs ${packaging}/completions.mjs
    ${packaging}/hutch.1.in
  COMMENT "Writing the man page and the completions"
  VERBATIM)

# NOTICES is made from the linker's maps and the bundler's lists, so it names all that was built in.
foreach(program hutch hutch-worker)
  list(APPEND link_maps ${PROJECT_BINARY_DIR}/${program}.map)
  target_link_options(${program} PRIVATE LINKER:-Map=${PROJECT_BINARY_DIR}/${program}.map)
endforeach()
set(bundle_lists ${PROJECT_BINARY_DIR}/guest/bundled.json ${PROJECT_SOURCE_DIR}/sdk/dist/bundled.json
  ${playground}/bundled.json)
add_custom_command(
  OUTPUT ${share}/NOTICES
  COMMAND ${node_program} ${packaging}/notices.mjs ${share}/NOTICES ${quickjs_source}/quickjs.h
    ${built_libraries} ${link_maps} ${bundle_lists}
  DEPENDS hutch hutch-worker sdk ${PROJECT_SOURCE_DIR}/sdk/dist/index.js
    ${packaging}/notices.mjs ${packaging}/notices.txt ${packaging}/system.mjs
  COMMENT "Collecting the licences"
  VERBATIM)

add_custom_target(manual_and_notices ALL DEPENDS ${share}/hutch.1 ${share}/NOTICES)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME programs)
install(TARGETS hutch)
install(TARGETS hutch-worker DESTINATION libexec/hutch)
install(FILES ${share}/hutch.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${share}/hutch.bash RENAME hutch DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${share}/_hutch DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES ${share}/hutch.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES CONTRIBUTING.md LICENSE README.md SECURITY.md ${share}/NOTICES TYPE DOC)
install(DIRECTORY deploy docs examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN node_modules EXCLUDE)
