# What `hutch serve` has built in. Each file is served at /NAME.
include(cmake/Playground.cmake)
set(page_sources ${PROJECT_SOURCE_DIR}/docs/openapi.json ${playground_pages})

set(page_table ${PROJECT_BINARY_DIR}/pages.c)
add_custom_command(
  OUTPUT ${page_table}
  COMMAND ${node_program} ${PROJECT_SOURCE_DIR}/scripts/embed-pages.mjs ${page_table} ${page_sources}
  DEPENDS scripts/embed-pages.mjs ${page_sources}
  COMMENT "Embedding the server's pages"
  VERBATIM)
target_sources(hutch_fronts PRIVATE ${page_table})
