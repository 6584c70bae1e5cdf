# CPack runs this between installing into its own folder and packing that.
file(STRINGS ${CPACK_HUTCH_SHARE}/NOTICES gaps REGEX "^LICENCE NOT FOUND")
if(gaps)
  message(FATAL_ERROR "${CPACK_HUTCH_SHARE}/NOTICES lacks a licence: look for \"LICENCE NOT FOUND\"")
endif()

if(CPACK_GENERATOR STREQUAL DEB)
  set(share ${CPACK_TEMPORARY_DIRECTORY}/programs/usr/share)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
  file(READ ${share}/doc/hutch/LICENSE licence)
  file(WRITE ${share}/doc/hutch/copyright "${licence}\nNOTICES has the licences of what is built in.\n")
  execute_process(COMMAND gzip -9n ${share}/man/man1/hutch.1 COMMAND_ERROR_IS_FATAL ANY)

  set(library_docs ${CPACK_TEMPORARY_DIRECTORY}/library/usr/share/doc)
  file(MAKE_DIRECTORY ${library_docs})
  file(CREATE_LINK hutch ${library_docs}/libhutch-dev SYMBOLIC)
endif()
