# What `hutch serve` has built in. A file is served at /NAME, and a folder's files at their paths
# within it. For a folder that is generated, add what generates it to page_dependencies.
set(page_sources
  ${PROJECT_SOURCE_DIR}/src/front/http/openapi.json
  ${PROJECT_SOURCE_DIR}/src/front/http/index.html)
set(page_dependencies ${page_sources})

set(page_table ${PROJECT_BINARY_DIR}/pages.c)
add_custom_command(
  OUTPUT ${page_table}
  COMMAND ${node_program} ${PROJECT_SOURCE_DIR}/scripts/embed-pages.mjs ${page_table} ${page_sources}
  DEPENDS scripts/embed-pages.mjs ${page_dependencies}
  COMMENT "Embedding the server's pages"
  VERBATIM)
target_sources(hutch_fronts PRIVATE ${page_table})
