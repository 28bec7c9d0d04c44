# Netlib's own tests of GEMM, where Debian's libblas-test is installed.
find_program(QUOIN_NETLIB_TESTER xblat3s PATHS "/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/blas")
if(NOT QUOIN_NETLIB_TESTER)
  return()
endif()

add_library(netlib_shim MODULE shim.cpp)
quoin_configure_target(netlib_shim)
get_filename_component(folder "${QUOIN_NETLIB_TESTER}" DIRECTORY)
foreach(backend cpu opencl)
  foreach(letter s d c z)
    add_test(NAME ${backend}.netlib.${letter}gemm
             COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" $<TARGET_FILE:netlib_shim> "${folder}/xblat3${letter}" ${letter})
    set_tests_properties(${backend}.netlib.${letter}gemm PROPERTIES
      LABELS netlib ENVIRONMENT "QUOIN_SHIM_BACKEND=${backend};${isolation}")
  endforeach()
endforeach()
