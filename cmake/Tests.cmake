# Each tests/unit/NAME.c is one cmocka program.
pkg_check_modules(cmocka IMPORTED_TARGET cmocka)
enable_testing()
add_custom_target(test_programs)

function(add_test_program name source)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE hutch_fronts ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(test_programs ${name})
endfunction()

if(cmocka_FOUND)
  file(GLOB units CONFIGURE_DEPENDS tests/unit/*.c)
  foreach(source IN LISTS units)
    cmake_path(GET source STEM name)
    add_test_program(test_${name} ${source} PkgConfig::cmocka)
    add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES
      TIMEOUT 120 ENVIRONMENT HUTCH_WORKER=${PROJECT_BINARY_DIR}/hutch-worker)
  endforeach()
  target_sources(test_arena PRIVATE src/worker/arena.c src/worker/pages.c)
  target_sources(test_layout PRIVATE src/worker/arena.c src/worker/layout.c src/worker/pages.c)
endif()

# stand_in plays a worker that an attacker controls, and `without` a kernel that lacks features.
# Neither links the supervisor.
add_executable(stand_in EXCLUDE_FROM_ALL tests/stand_in/stand_in.c
  src/worker/zygote.c src/worker/confine.c src/worker/filter.c src/worker/isolate.c
  src/worker/image.c src/worker/arena.c src/worker/pages.c)
add_executable(without EXCLUDE_FROM_ALL tests/stand_in/without.c)
foreach(name stand_in without)
  target_link_libraries(${name} PRIVATE worker_base seccomp)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(test_programs ${name})
endforeach()
