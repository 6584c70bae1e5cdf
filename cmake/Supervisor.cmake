# The trusted side: everything but the worker.
pkg_check_modules(supervisor_libraries REQUIRED IMPORTED_TARGET
  libuv json-c nettle libcurl libmicrohttpd sqlite3 libpq)
find_library(stemmer_library stemmer REQUIRED)
find_library(unistring_library unistring REQUIRED)

sources_in(core_sources base wire pool catalog store run mcp config providers supervisor)
add_library(hutch_core STATIC ${core_sources})
target_link_libraries(hutch_core PUBLIC PkgConfig::supervisor_libraries ${stemmer_library}
  ${unistring_library} m sanitizers)

sources_in(front_sources front)
list(FILTER front_sources EXCLUDE REGEX "/cli/main.c$")
if(front_sources)
add_library(hutch_fronts STATIC ${front_sources})
else()
add_library(hutch_fronts INTERFACE)
endif()
target_link_libraries(hutch_fronts INTERFACE hutch_core)
if(front_sources)
target_link_libraries(hutch_fronts PUBLIC hutch_core)
endif()

if(EXISTS ${PROJECT_SOURCE_DIR}/src/front/cli/main.c)
add_executable(hutch src/front/cli/main.c)
target_link_libraries(hutch PRIVATE hutch_fronts)
endif()
