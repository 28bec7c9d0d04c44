quoin_add_program(benchmark main.cpp compile_time.cpp cpu_gemm.cpp cpu_memory.cpp gpu_gemm.cpp gpu_memory.cpp)
if(NOT MSVC)
  target_compile_options(benchmark PRIVATE -O2) # as most users build
endif()

# Each peer is a source file of its own, which is built only where the peer is found.
function(quoin_add_peer name header library)
  find_path(QUOIN_${name}_INCLUDE ${header} PATH_SUFFIXES openblas)
  find_library(QUOIN_${name}_LIBRARY ${library})
  if(QUOIN_${name}_INCLUDE AND QUOIN_${name}_LIBRARY)
    target_sources(benchmark PRIVATE peers/${name}.cpp)
    target_include_directories(benchmark SYSTEM PRIVATE "${QUOIN_${name}_INCLUDE}")
    target_link_libraries(benchmark PRIVATE "${QUOIN_${name}_LIBRARY}")
  endif()
endfunction()

quoin_add_peer(openblas cblas.h openblas)
quoin_add_peer(clblast clblast_c.h clblast)

find_package(OpenMP QUIET)
find_path(QUOIN_eigen_INCLUDE Eigen/Core PATH_SUFFIXES eigen3)
if(TARGET OpenMP::OpenMP_CXX)
  target_link_libraries(benchmark PRIVATE OpenMP::OpenMP_CXX)
  quoin_add_peer(onednn oneapi/dnnl/dnnl.hpp dnnl)
endif()
if(QUOIN_eigen_INCLUDE AND NOT MSVC)
  target_sources(benchmark PRIVATE peers/eigen.cpp)
  target_include_directories(benchmark SYSTEM PRIVATE "${QUOIN_eigen_INCLUDE}")
  set_source_files_properties(peers/eigen.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-Wno-uninitialized")
  string(JOIN "' '" command "${CMAKE_CXX_COMPILER}" -std=c++20 -O2 "-I${PROJECT_SOURCE_DIR}/include"
         "-I${QUOIN_eigen_INCLUDE}" -c "${CMAKE_CURRENT_SOURCE_DIR}/compile_sample.cpp"
         -o "${CMAKE_CURRENT_BINARY_DIR}/compile_sample.o")
  set_source_files_properties(compile_time.cpp PROPERTIES COMPILE_DEFINITIONS "QUOIN_COMPILE_COMMAND=\"'${command}'\"")
endif()

find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cublas)
  target_sources(benchmark PRIVATE peers/cublas.cpp)
  target_link_libraries(benchmark PRIVATE CUDA::cublas CUDA::cudart)
endif()

quoin_add_program(attention_speed EXCLUDE_FROM_ALL attention_speed.cpp)
quoin_add_program(sweep EXCLUDE_FROM_ALL sweep.cpp)

find_package(nlohmann_json QUIET)
if(nlohmann_json_FOUND)
  quoin_add_program(array_speed EXCLUDE_FROM_ALL array_speed.cpp)
  target_link_libraries(array_speed PRIVATE nlohmann_json::nlohmann_json)
endif()
if(TARGET language_model)
  quoin_add_program(model_speed EXCLUDE_FROM_ALL model_speed.cpp)
  target_link_libraries(model_speed PRIVATE language_model)
endif()

add_subdirectory(mpi)
add_subdirectory(blas)
