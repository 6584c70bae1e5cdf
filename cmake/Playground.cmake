# The playground: a static site in playground/site, and the files of it that `hutch serve` embeds.
set(playground ${PROJECT_BINARY_DIR}/playground)
set(playground_pages frame.html icon.svg playground.css playground.js)
list(TRANSFORM playground_pages PREPEND ${playground}/site/)
list(APPEND playground_pages ${playground}/index.html)

file(GLOB_RECURSE playground_sources CONFIGURE_DEPENDS playground/*)
add_custom_command(
  OUTPUT ${playground_pages} ${playground}/site/index.html ${playground}/bundled.json
  COMMAND ${node_program} ${PROJECT_SOURCE_DIR}/playground/build.mjs ${playground}
  DEPENDS sdk ${PROJECT_SOURCE_DIR}/sdk/dist/index.js package-lock.json ${playground_sources}
  COMMENT "Building the playground"
  VERBATIM)
