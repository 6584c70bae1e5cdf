# Warnings, hardening and sanitizers.
option(HUTCH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
# The code is kept clean for Debian 12's GCC. A newer compiler's new warnings must not stop a user's build.
string(COMPARE EQUAL "${CMAKE_C_COMPILER_VERSION}" 12.2.0 is_usual_compiler)
option(HUTCH_WERROR "Treat warnings as errors" ${is_usual_compiler})

add_compile_options(
  -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings
  -Wstrict-prototypes -Wmissing-prototypes -Wimplicit-fallthrough -Wno-missing-field-initializers
  $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation> $<$<BOOL:${HUTCH_WERROR}>:-Werror>
  -fstack-protector-strong -fstack-clash-protection -ffunction-sections -fdata-sections
  -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.
  "$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack,--gc-sections,--as-needed)

# Everything outside the worker links this.
add_library(sanitizers INTERFACE)
if(HUTCH_SANITIZE)
  target_compile_options(sanitizers INTERFACE -O1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(sanitizers INTERFACE -fsanitize=address,undefined)
endif()

# sources_in(VARIABLE FOLDER...): every C file below those folders of src/.
function(sources_in variable)
  list(TRANSFORM ARGN REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0/*.c" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()
