# The trusted side: everything but the worker.
sources_in(core_sources
  base http oauth jsonrpc wire pool worker_host catalog store run mcp config providers loader supervisor
  service)
add_library(hutch_core STATIC ${core_sources})
target_link_libraries(hutch_core PUBLIC supervisor_libraries sanitizers)

sources_in(front_sources front)
list(FILTER front_sources EXCLUDE REGEX "/cli/(main|static_libc)\\.c$")
add_library(hutch_fronts STATIC ${front_sources})
target_link_libraries(hutch_fronts PUBLIC hutch_core)

add_executable(hutch src/front/cli/main.c)
target_link_libraries(hutch PRIVATE hutch_fronts)
# AddressSanitizer needs a shared C library.
if(NOT HUTCH_SANITIZE)
  target_sources(hutch PRIVATE src/front/cli/static_libc.c)
  target_link_options(hutch PRIVATE -static-pie LINKER:--wrap=dlopen)
  set_target_properties(hutch PROPERTIES C_LINKER_LAUNCHER ${PROJECT_SOURCE_DIR}/scripts/link-static.sh)
endif()
