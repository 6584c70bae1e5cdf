# quickjs-ng with the patches of engine/patches. They are applied when the build is configured, so
# that the linter finds the headers without a build.
set(quickjs_source ${PROJECT_BINARY_DIR}/quickjs)
file(GLOB engine_patches CONFIGURE_DEPENDS engine/patches/*.patch)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  ${engine_patches} .deps/quickjs-ng/quickjs.c)
execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/engine.sh patch ${quickjs_source}
  COMMAND_ERROR_IS_FATAL ANY)

function(add_engine name)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${quickjs_source}/quickjs.c ${quickjs_source}/dtoa.c
    ${quickjs_source}/libregexp.c ${quickjs_source}/libunicode.c)
  target_include_directories(${name} SYSTEM INTERFACE ${quickjs_source})
  # Upstream keeps to other warnings. Full debug information would make the compile half as long again.
  target_compile_options(${name} PRIVATE -w -g1 -funsigned-char)
  target_link_libraries(${name} PUBLIC m)
endfunction()

# `quickjs` goes into the worker, and `quickjs_for_tests` into the programs that test the engine.
add_engine(quickjs)
if(HUTCH_SANITIZE)
  # AddressSanitizer's runtime makes system calls that the worker's filter forbids, so it gets only traps.
  set(worker_sanitizers -O1 -fsanitize=undefined -fsanitize-undefined-trap-on-error)
  target_compile_options(quickjs PRIVATE ${worker_sanitizers})
  add_engine(quickjs_for_tests)
  target_link_libraries(quickjs_for_tests PUBLIC sanitizers)
else()
  add_library(quickjs_for_tests ALIAS quickjs)
endif()
