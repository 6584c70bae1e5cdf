# ICU for the worker, which can open no file: the system's static libraries, and data packed here.
pkg_check_modules(icu_system REQUIRED icu-i18n)
find_library(icu_i18n_archive libicui18n.a HINTS ${icu_system_LIBDIR} REQUIRED)
find_library(icu_common_archive libicuuc.a HINTS ${icu_system_LIBDIR} REQUIRED)
find_library(icu_system_data libicudata.so HINTS ${icu_system_LIBDIR} REQUIRED)
find_library(icu_recent_data libicudata.so PATHS ${PROJECT_SOURCE_DIR}/.deps/icu/lib NO_DEFAULT_PATH REQUIRED)

set(icu_package ${PROJECT_BINARY_DIR}/icu/data.c)
add_custom_command(
  OUTPUT ${icu_package}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/pack-icu.sh ${icu_system_data} ${icu_recent_data} ${icu_package}
  DEPENDS scripts/pack-icu.sh ${icu_system_data} ${icu_recent_data}
  COMMENT "Packing ICU's data"
  VERBATIM)
add_library(icu_data STATIC ${icu_package})

add_library(icu INTERFACE)
target_include_directories(icu SYSTEM INTERFACE ${icu_system_INCLUDE_DIRS})
target_link_libraries(icu INTERFACE ${icu_i18n_archive} ${icu_common_archive} icu_data stdc++ m)
target_link_options(icu INTERFACE LINKER:--wrap=dlopen)
