# Defines quoin_clblast, which builds clblast/libclblast.so.1: CLBlast's interface, from its installed
# headers, on quoin. It is built only when asked for.
find_path(QUOIN_clblast_INCLUDE clblast_c.h)
if(NOT QUOIN_clblast_INCLUDE OR NOT QUOIN_OPENCL OR WIN32 OR APPLE)
  return()
endif()

set(folder "${PROJECT_SOURCE_DIR}/bindings/clblast")
add_library(quoin_clblast SHARED EXCLUDE_FROM_ALL "${folder}/call.cpp" "${folder}/exports.cpp")
target_include_directories(quoin_clblast SYSTEM PRIVATE "${QUOIN_clblast_INCLUDE}")
target_link_libraries(quoin_clblast PRIVATE quoin_compiled)
# Its own copy of quoin stays private, so that a program may have another.
target_link_options(quoin_clblast PRIVATE "LINKER:--version-script=${folder}/exports.map" "LINKER:--no-undefined")
set_target_properties(quoin_clblast PROPERTIES
  OUTPUT_NAME clblast SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/clblast"
  LINK_DEPENDS "${folder}/exports.map")
