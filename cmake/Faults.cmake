# A copy of hutch in which tests/faults can make an allocation fail, or the disk fill up.
add_executable(hutch-faulty EXCLUDE_FROM_ALL src/front/cli/main.c tests/faults/faulty.c)
target_link_libraries(hutch-faulty PRIVATE hutch_fronts)
foreach(name malloc calloc realloc reallocarray strdup realpath)
  target_link_options(hutch-faulty PRIVATE LINKER:--wrap=${name})
endforeach()
add_dependencies(test_programs hutch-faulty)
