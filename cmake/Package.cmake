# CPack's settings for the tarballs and the .deb files. packaging/package.sh runs it.
# The C library has packages of its own, since it is a third of the size and few need it.
set(CPACK_PACKAGE_CONTACT "The hutch authors" CACHE STRING "The Maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sandbox for code that language models write")
set(CPACK_PACKAGE_FILE_NAME hutch-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/PackageStaged.cmake)
set(CPACK_HUTCH_SHARE ${share})
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_ARCHIVE_PROGRAMS_FILE_NAME ${CPACK_PACKAGE_FILE_NAME})
set(CPACK_ARCHIVE_LIBRARY_FILE_NAME lib${CPACK_PACKAGE_FILE_NAME})

set(debian_architecture_x86_64 amd64)
set(debian_architecture_aarch64 arm64)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${debian_architecture_${CMAKE_SYSTEM_PROCESSOR}})

set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME hutch)
set(CPACK_DEBIAN_PROGRAMS_DESCRIPTION
  "hutch runs a JavaScript or TypeScript program in a fresh, kernel-confined
process, with only the tools that it is given. This package has the command,
which is also a gateway for MCP servers.")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_RECOMMENDS "ca-certificates, bubblewrap, git")

execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE glibc)
string(REGEX MATCH "[0-9.]+" glibc "${glibc}")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libhutch-dev)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "This package has the C library, shared and static, and its header.")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS "hutch (= ${PROJECT_VERSION}), libc6 (>= ${glibc})")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
