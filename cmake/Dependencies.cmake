# The supervisor's libraries. All are linked statically, so that hutch and libhutch need none installed.
# scripts/build-libraries.sh makes some of the archives, and the others are Debian's.
set(built_libraries ${PROJECT_SOURCE_DIR}/.deps/libraries/${CMAKE_SYSTEM_PROCESSOR})

# In link order: each archive comes before those that it uses.
set(supervisor_archives curl nghttp2 microhttpd pq pgcommon_shlib pgport_shlib sqlite3 uv)
list(TRANSFORM supervisor_archives REPLACE ".+" "${built_libraries}/lib/lib\\0.a")
foreach(name ssl crypto brotlidec brotlicommon zstd z seccomp nettle stemmer unistring)
  find_library(${name}_archive lib${name}.a REQUIRED)
  list(APPEND supervisor_archives ${${name}_archive})
endforeach()

add_library(supervisor_libraries INTERFACE)
target_include_directories(supervisor_libraries SYSTEM INTERFACE ${built_libraries}/include)
target_link_libraries(supervisor_libraries INTERFACE ${supervisor_archives} m)
