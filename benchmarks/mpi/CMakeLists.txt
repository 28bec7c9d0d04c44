if(TARGET quoin::mpi)
  quoin_find_scalapack()
endif()
if(TARGET quoin::mpi AND QUOIN_SCALAPACK_LIBRARY)
  quoin_add_program(mpi_speed EXCLUDE_FROM_ALL mpi_speed.cpp)
  target_link_libraries(mpi_speed PRIVATE quoin::mpi "${QUOIN_SCALAPACK_LIBRARY}")
  target_compile_options(mpi_speed PRIVATE -O2) # as most users build
endif()
