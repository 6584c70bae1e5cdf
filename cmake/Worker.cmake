# hutch-worker is static: each shared library would add mappings to every fork, and needs files.
include(cmake/Icu.cmake)
sources_in(worker_sources worker)
add_executable(hutch-worker ${worker_sources} ${unit_table})
# libc is named early so that its code lies beside the engine's, and not behind ICU's.
target_link_libraries(hutch-worker PRIVATE worker_base quickjs m c seccomp nettle icu)
target_link_options(hutch-worker PRIVATE -static-pie LINKER:--wrap=gettimeofday,--wrap=abort)
target_link_options(hutch-worker PRIVATE LINKER:-z,separate-code,-T,${PROJECT_SOURCE_DIR}/cmake/worker.ld)

if(HUTCH_SANITIZE)
  # AddressSanitizer's runtime makes system calls that the filter forbids, so only traps go in here.
  target_compile_options(hutch-worker PRIVATE -O1 -fsanitize=undefined -fsanitize-undefined-trap-on-error)
else()
  # The engine's allocator is called for every object and string, and spans two files.
  target_compile_options(hutch-worker PRIVATE -flto)
  target_link_options(hutch-worker PRIVATE -flto=auto)
endif()
