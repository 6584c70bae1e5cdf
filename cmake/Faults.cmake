# A copy of hutch in which tests/faults can make an allocation fail, or the disk fill up.
add_library(faulty_parts OBJECT EXCLUDE_FROM_ALL src/front/cli/main.c tests/faults/faulty.c)
target_link_libraries(faulty_parts PRIVATE hutch_fronts)

# hutch's own code is linked first and alone, so that the allocations of its libraries are not wrapped.
set(wrapped malloc calloc realloc reallocarray strdup realpath)
list(TRANSFORM wrapped PREPEND -Wl,--wrap=)
set(faulty_object ${PROJECT_BINARY_DIR}/hutch-faulty.o)
add_custom_command(OUTPUT ${faulty_object}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o ${faulty_object} ${wrapped}
    $<TARGET_OBJECTS:faulty_parts> $<TARGET_FILE:hutch_fronts> $<TARGET_FILE:hutch_core>
  DEPENDS faulty_parts $<TARGET_OBJECTS:faulty_parts> hutch_fronts hutch_core
  COMMAND_EXPAND_LISTS VERBATIM)

add_executable(hutch-faulty EXCLUDE_FROM_ALL ${faulty_object})
set_target_properties(hutch-faulty PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(hutch-faulty PRIVATE supervisor_libraries sanitizers)
add_dependencies(test_programs hutch-faulty)
