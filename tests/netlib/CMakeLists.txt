# Netlib's own tests of the BLAS, where Debian's libblas-test is installed.
find_program(QUOIN_NETLIB_TESTER xblat3s PATHS "/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/blas")
if(NOT QUOIN_NETLIB_TESTER)
  return()
endif()

add_library(netlib_shim MODULE shim.cpp)
quoin_configure_target(netlib_shim)
get_filename_component(folder "${QUOIN_NETLIB_TESTER}" DIRECTORY)
foreach(backend cpu opencl)
  foreach(level 1 2 3)
    foreach(letter s d c z)
      # On a device, each builds dozens of kernels.
      set(label long)
      if(backend STREQUAL cpu OR "${letter}${level}" STREQUAL s3)
        set(label netlib)
      endif()
      quoin_add_command(${backend}.netlib.${letter}blat${level} LABELS ${label} ENVIRONMENT QUOIN_SHIM_BACKEND=${backend}
        COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" $<TARGET_FILE:netlib_shim> "${folder}" ${level} ${letter})
    endforeach()
  endforeach()
endforeach()
