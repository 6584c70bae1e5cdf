# The npm package, built into sdk/dist.
file(GLOB_RECURSE sdk_sources CONFIGURE_DEPENDS sdk/src/*.ts src/wire/*.ts guest/input/*.ts
  guest/console/*.ts guest/core/*.ts
     guest/language/*.ts guest/values/*.ts guest/workers/rpc/*.ts)
add_custom_command(
  OUTPUT ${PROJECT_SOURCE_DIR}/sdk/dist/index.js
  COMMAND ${node_program} ${PROJECT_SOURCE_DIR}/sdk/build.mjs
  DEPENDS sdk/build.mjs sdk/package.json sdk/tsconfig.json ${sdk_sources}
  COMMENT "Building the npm package"
  VERBATIM)
add_custom_target(sdk ALL DEPENDS ${PROJECT_SOURCE_DIR}/sdk/dist/index.js)
