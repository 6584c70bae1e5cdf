cmake_minimum_required(VERSION 3.21)

# Every program and package takes its version from this one place.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sdk/package.json)
file(READ sdk/package.json manifest)
string(JSON version GET "${manifest}" version)
project(hutch VERSION ${version} LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/Flags.cmake)
find_package(PkgConfig REQUIRED)

add_compile_definitions(_GNU_SOURCE HUTCH_VERSION="${PROJECT_VERSION}")
include_directories(src include)

include(cmake/Dependencies.cmake)
include(cmake/Engine.cmake)
include(cmake/Guest.cmake)
include(cmake/Worker.cmake)
include(cmake/Supervisor.cmake)
include(cmake/Pages.cmake)
include(cmake/Library.cmake)
include(cmake/Sdk.cmake)
include(cmake/Install.cmake)
include(cmake/Package.cmake)
include(cmake/Tests.cmake)
include(cmake/Fuzz.cmake)
include(cmake/Faults.cmake)

add_executable(bench-driver EXCLUDE_FROM_ALL bench/driver.c)
target_link_libraries(bench-driver PRIVATE libhutch sanitizers)
