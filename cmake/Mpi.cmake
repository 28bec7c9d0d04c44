# Defines quoin::mpi where the system has an MPI. It has OpenCL if quoin::opencl exists.
if(NOT DEFINED QUOIN_MPI)
  set(QUOIN_MPI AUTO CACHE STRING "Provide quoin::mpi: OFF, AUTO, or ON to fail without an MPI")
endif()
if(QUOIN_MPI STREQUAL AUTO)
  if(NOT CMAKE_CROSSCOMPILING) # where the search would come upon the host's
    find_package(MPI 3 QUIET COMPONENTS CXX)
  endif()
elseif(QUOIN_MPI)
  find_package(MPI 3 REQUIRED COMPONENTS CXX)
endif()
# FindMPI makes its target even when it finds nothing.
if(NOT QUOIN_MPI OR NOT MPI_CXX_FOUND)
  return()
endif()

add_library(quoin_mpi INTERFACE)
target_link_libraries(quoin_mpi INTERFACE ${quoin_headers} MPI::MPI_CXX)
quoin_name_target(mpi quoin_mpi)

# For quoin's own tests and benchmark. Debian names a ScaLAPACK after the MPI that it was built for.
function(quoin_find_scalapack)
  set(flavour openmpi)
  if(MPI_CXX_LIB_NAMES MATCHES mpich)
    set(flavour mpich)
  endif()
  find_library(QUOIN_SCALAPACK_LIBRARY NAMES scalapack-${flavour} scalapack)
endfunction()
