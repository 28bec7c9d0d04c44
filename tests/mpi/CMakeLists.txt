if(NOT TARGET quoin::mpi OR NOT MPIEXEC_EXECUTABLE OR NOT UNIX)
  return()
endif()

quoin_add_program(mpi_tests collectives_test.cpp matrix_test.cpp)
set_target_properties(mpi_tests PROPERTIES UNITY_BUILD ON)
target_link_libraries(mpi_tests PRIVATE quoin::mpi test_main test_support)
add_dependencies(short_tests mpi_tests)

quoin_find_scalapack()
if(QUOIN_SCALAPACK_LIBRARY)
  target_compile_definitions(mpi_tests PRIVATE QUOIN_TEST_SCALAPACK)
  target_link_libraries(mpi_tests PRIVATE "${QUOIN_SCALAPACK_LIBRARY}")
endif()

function(quoin_add_mpi_test name ranks filter)
  quoin_add_command(${name} ${ARGN} ENVIRONMENT "POCL_DEVICES=pthread pthread" OPENBLAS_NUM_THREADS=1
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/launch.sh" "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} ${ranks}
            $<TARGET_FILE:mpi_tests> "${filter}" --warn NoAssertions)
  # A hang is a failure. One job at a time finds the kernels of the last in the driver's cache.
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 RESOURCE_LOCK mpi)
endfunction()

foreach(backend IN LISTS backends)
  foreach(ranks 1 2 3 4)
    quoin_add_mpi_test(mpi.${backend}.${ranks} ${ranks} "[mpi][${backend}]" LABELS mpi)
  endforeach()
endforeach()
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  quoin_add_mpi_test(mpi.memory 2 "[memory]" LABELS mpi)
endif()
quoin_add_mpi_test(mpi.huge 2 "[huge][cpu]" LABELS huge)
set_tests_properties(mpi.huge PROPERTIES RUN_SERIAL ON)

function(quoin_add_mpi_failure name last_words)
  quoin_add_mpi_test(mpi.${name} 3 "[${name}]" LABELS mpi)
  set_tests_properties(mpi.${name} PROPERTIES
    TIMEOUT 60 PASS_REGULAR_EXPRESSION "${last_words}" FAIL_REGULAR_EXPRESSION "the job went on")
endfunction()

quoin_add_mpi_failure(no-memory "quoin: rank 1: broadcast: Cpu: cannot allocate")
quoin_add_mpi_failure(leaves "quoin: rank [02]: all_reduce: rank 1 has called MPI_Finalize")
