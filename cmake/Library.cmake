# libhutch, shared and static, with its header and its pkg-config and CMake package files.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Both libraries take from the archives just what the export list needs.
set(export_list ${PROJECT_SOURCE_DIR}/src/front/library/exports.map)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${export_list})
file(STRINGS ${export_list} export_lines REGEX "^ +hutch_")
string(REGEX MATCHALL "hutch_[a-z_]+" exported "${export_lines}")
list(TRANSFORM exported PREPEND "-Wl,-u," OUTPUT_VARIABLE pull_in_exported)

add_library(libhutch SHARED src/front/library/version.c)
target_link_libraries(libhutch PRIVATE hutch_fronts)
# OpenSSL leaves destructors with the host's threads, so dlclose must not unmap it.
target_link_options(libhutch PRIVATE ${pull_in_exported} LINKER:--version-script=${export_list},-z,nodelete)
set_target_properties(libhutch PROPERTIES
  OUTPUT_NAME hutch VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${export_list})

# One object, libraries included, in which only the public names are global. So none can clash with the host's.
set(whole_library ${PROJECT_BINARY_DIR}/libhutch.o)
add_custom_command(OUTPUT ${whole_library}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o ${whole_library} ${pull_in_exported}
    -Wl,--gc-sections,-d,--force-group-allocation
    $<TARGET_FILE:hutch_fronts> $<TARGET_FILE:hutch_core> ${supervisor_archives}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=hutch_* ${whole_library}
  DEPENDS hutch_fronts hutch_core ${supervisor_archives} ${export_list}
  VERBATIM)
add_library(libhutch_static STATIC ${whole_library})
set_target_properties(libhutch_static PROPERTIES OUTPUT_NAME hutch LINKER_LANGUAGE C)

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/hutch.pc.in hutch.pc @ONLY)
configure_package_config_file(cmake/hutch-config.cmake.in hutch-config.cmake
  INSTALL_DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/hutch
  PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(hutch-config-version.cmake COMPATIBILITY SameMajorVersion)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
install(TARGETS libhutch libhutch_static)
install(FILES include/hutch.h TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/hutch.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/hutch-config.cmake ${PROJECT_BINARY_DIR}/hutch-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/hutch)
# CMake strips programs and shared libraries, but no archive.
install(CODE "
  if(CMAKE_INSTALL_DO_STRIP)
    cmake_path(APPEND CMAKE_INSTALL_PREFIX \"${CMAKE_INSTALL_LIBDIR}\" libhutch.a OUTPUT_VARIABLE archive)
    execute_process(COMMAND_ERROR_IS_FATAL ANY
      COMMAND \"${CMAKE_STRIP}\" --strip-debug \"\$ENV{DESTDIR}\${archive}\")
  endif()")

add_executable(example_orders examples/c/orders.c)
target_link_libraries(example_orders PRIVATE libhutch sanitizers)
