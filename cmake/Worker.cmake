# hutch-worker is static: each shared library would add mappings to every fork, and needs files.
include(cmake/Icu.cmake)
target_link_libraries(worker_base PUBLIC ${unistring_archive})
sources_in(worker_sources worker)
list(FILTER worker_sources EXCLUDE REGEX "/worker/(main|layout)\\.c$")
add_library(worker_core OBJECT ${worker_sources} ${unit_table})
# libc is named early so that its code lies beside the engine's, and not behind ICU's.
set(worker_libraries worker_base quickjs m c seccomp nettle z ${built_libraries}/lib/libada.a icu)
target_include_directories(worker_core SYSTEM PRIVATE ${built_libraries}/include)
target_link_libraries(worker_core PRIVATE ${worker_libraries})
target_link_options(worker_core PUBLIC -static-pie LINKER:--wrap=gettimeofday)

add_executable(profile-heap guest/build/profile.c)
target_link_libraries(profile-heap PRIVATE worker_core ${worker_libraries})
set_target_properties(profile-heap PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tools)
set(busy_blocks ${PROJECT_BINARY_DIR}/busy_blocks.c)
add_custom_command(
  OUTPUT ${busy_blocks}
  COMMAND profile-heap ${busy_blocks}
  DEPENDS profile-heap
  COMMENT "Profiling the boot heap"
  VERBATIM)

add_executable(hutch-worker src/worker/main.c src/worker/layout.c ${busy_blocks})
target_link_libraries(hutch-worker PRIVATE worker_core ${worker_libraries})
target_link_options(hutch-worker PRIVATE LINKER:--wrap=abort)
target_link_options(hutch-worker PRIVATE LINKER:-z,separate-code,-T,${PROJECT_SOURCE_DIR}/cmake/worker.ld)

if(HUTCH_SANITIZE)
  target_compile_options(worker_core PUBLIC ${worker_sanitizers})
endif()
