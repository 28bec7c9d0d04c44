quoin_add_program(benchmark main.cpp cpu_gemm.cpp cpu_memory.cpp gpu_gemm.cpp gpu_memory.cpp)
if(NOT MSVC)
  target_compile_options(benchmark PRIVATE -O2) # as most users build
endif()

# Each peer is a source file of its own, which is built only where the peer is found.
function(quoin_add_peer name header library)
  find_path(QUOIN_${name}_INCLUDE ${header} PATH_SUFFIXES openblas eigen3)
  find_library(QUOIN_${name}_LIBRARY ${library})
  if(QUOIN_${name}_INCLUDE AND QUOIN_${name}_LIBRARY)
    target_sources(benchmark PRIVATE peers/${name}.cpp)
    target_include_directories(benchmark SYSTEM PRIVATE "${QUOIN_${name}_INCLUDE}")
    target_link_libraries(benchmark PRIVATE "${QUOIN_${name}_LIBRARY}")
  endif()
endfunction()

quoin_add_peer(openblas cblas.h openblas)
quoin_add_peer(clblast clblast_c.h clblast)

find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cublas)
  target_sources(benchmark PRIVATE peers/cublas.cpp)
  target_link_libraries(benchmark PRIVATE CUDA::cublas CUDA::cudart)
endif()
