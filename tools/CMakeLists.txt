quoin_add_program(quoin-tune tune.cpp)

quoin_add_program(quoin-report report/main.cpp report/checks.cpp report/speeds.cpp)
if(NOT MSVC)
  target_compile_options(quoin-report PRIVATE -O0) # it builds faster, and the device does the work
endif()
execute_process(COMMAND git describe --always --dirty WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
string(STRIP "${PROJECT_VERSION} ${commit}" version)
target_compile_definitions(quoin-report PRIVATE
  "QUOIN_REPORT_BUILD=\"${version} for ${CMAKE_SYSTEM_NAME} ${CMAKE_SYSTEM_PROCESSOR}, by ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"")
find_path(QUOIN_clblast_INCLUDE clblast_c.h)
find_library(QUOIN_clblast_LIBRARY clblast)
if(QUOIN_clblast_INCLUDE AND QUOIN_clblast_LIBRARY)
  target_compile_definitions(quoin-report PRIVATE QUOIN_REPORT_CLBLAST)
  target_include_directories(quoin-report SYSTEM PRIVATE "${QUOIN_clblast_INCLUDE}")
  target_link_libraries(quoin-report PRIVATE "${QUOIN_clblast_LIBRARY}")
endif()
