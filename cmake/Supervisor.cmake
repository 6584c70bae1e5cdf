# The trusted side: everything but the worker.
pkg_check_modules(supervisor_libraries REQUIRED IMPORTED_TARGET
  libuv json-c libseccomp nettle libcurl libmicrohttpd sqlite3 libpq)
find_library(stemmer_library stemmer REQUIRED)
find_library(unistring_library unistring REQUIRED)

sources_in(core_sources
  base http jsonrpc wire pool worker_host catalog store run mcp config providers loader supervisor)
add_library(hutch_core STATIC ${core_sources})
target_link_libraries(hutch_core PUBLIC PkgConfig::supervisor_libraries ${stemmer_library}
  ${unistring_library} m sanitizers)

sources_in(front_sources front)
list(FILTER front_sources EXCLUDE REGEX "/cli/main.c$")
add_library(hutch_fronts STATIC ${front_sources})
target_link_libraries(hutch_fronts PUBLIC hutch_core)

add_executable(hutch src/front/cli/main.c)
target_link_libraries(hutch PRIVATE hutch_fronts)
