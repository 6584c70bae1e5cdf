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
target_link_options(libhutch PRIVATE ${pull_in_exported} LINKER:--version-script=${export_list})
set_target_properties(libhutch PROPERTIES
  OUTPUT_NAME hutch VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${export_list})

# One object in which every other name is local, so that none can clash with the host's.
set(whole_library ${PROJECT_BINARY_DIR}/libhutch.o)
add_custom_command(OUTPUT ${whole_library}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o ${whole_library} ${pull_in_exported}
    $<TARGET_FILE:hutch_fronts> $<TARGET_FILE:hutch_core>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=hutch_* ${whole_library}
  DEPENDS hutch_fronts hutch_core ${export_list}
  VERBATIM)
add_library(libhutch_static STATIC ${whole_library})
set_target_properties(libhutch_static PROPERTIES OUTPUT_NAME hutch LINKER_LANGUAGE C)

# What a program that links the static library must link too.
get_target_property(private_libraries hutch_core LINK_LIBRARIES)
list(FILTER private_libraries INCLUDE REGEX "^/")
list(TRANSFORM private_libraries REPLACE "^.*/lib([^/.]+)\\.[^/]+$" "-l\\1")
list(APPEND private_libraries ${supervisor_libraries_LDFLAGS} -lm -ldl -pthread)
list(JOIN private_libraries " " private_flags)
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/hutch.pc.in hutch.pc @ONLY)
configure_package_config_file(cmake/hutch-config.cmake.in hutch-config.cmake
  INSTALL_DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/hutch
  PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(hutch-config-version.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS libhutch libhutch_static)
install(TARGETS hutch-worker DESTINATION libexec/hutch)
install(FILES include/hutch.h TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/hutch.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/hutch-config.cmake ${PROJECT_BINARY_DIR}/hutch-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/hutch)

add_executable(example_orders examples/c/orders.c)
target_link_libraries(example_orders PRIVATE libhutch sanitizers)
