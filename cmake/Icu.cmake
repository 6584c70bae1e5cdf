# ICU for the worker, which can open no file: the system's static libraries, and data packed here.
find_library(icu_i18n_archive libicui18n.a REQUIRED)
find_library(icu_common_archive libicuuc.a REQUIRED)
find_library(icu_data_archive libicudata.a REQUIRED)
set(icu_recent_data ${built_libraries}/lib/icudt.dat)

set(icu_package ${PROJECT_BINARY_DIR}/icu/data.c)
add_custom_command(
  OUTPUT ${icu_package}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/pack-icu.sh ${icu_data_archive} ${icu_recent_data} ${icu_package}
  DEPENDS scripts/pack-icu.sh ${icu_data_archive} ${icu_recent_data}
  COMMENT "Packing ICU's data"
  VERBATIM)
add_library(icu_data STATIC ${icu_package})

add_library(icu INTERFACE)
target_link_libraries(icu INTERFACE ${icu_i18n_archive} ${icu_common_archive} icu_data stdc++ m)
target_link_options(icu INTERFACE LINKER:--wrap=dlopen)
