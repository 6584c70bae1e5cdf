# The guest runtime: TypeScript, bundled by esbuild and compiled by the engine that will load it.

# The parts of src/base that need no event loop.
add_library(worker_base STATIC
  src/base/buf.c src/base/descriptors.c src/base/emit.c src/base/error.c src/base/file.c
  src/base/nearest.c src/base/scan.c src/base/spin.c src/base/utf8.c src/wire/frame.c)

add_executable(compile-units guest/build/compile.c)
target_link_libraries(compile-units PRIVATE worker_base quickjs)
set_target_properties(compile-units PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tools)

find_program(node_program node REQUIRED)
file(GLOB_RECURSE guest_sources CONFIGURE_DEPENDS guest/*.ts src/wire/*.ts)
set(unit_table ${PROJECT_BINARY_DIR}/guest/table.c)
add_custom_command(
  OUTPUT ${unit_table}
  COMMAND ${node_program} ${PROJECT_SOURCE_DIR}/guest/build/bundle.mjs ${PROJECT_BINARY_DIR}/guest
  COMMAND compile-units ${PROJECT_BINARY_DIR}/guest
  DEPENDS compile-units guest/build/bundle.mjs package-lock.json ${guest_sources}
  COMMENT "Compiling the guest runtime"
  VERBATIM)
