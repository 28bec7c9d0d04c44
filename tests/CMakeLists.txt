find_package(Catch2 QUIET)
if(NOT Catch2_FOUND OR Catch2_VERSION VERSION_LESS 2.13)
  include(FetchContent)
  FetchContent_Declare(Catch2
    GIT_REPOSITORY https://github.com/catchorg/Catch2.git GIT_TAG v3.7.1 GIT_SHALLOW ON)
  FetchContent_MakeAvailable(Catch2)
endif()

set(QUOIN_ONNX_CASES "${PROJECT_SOURCE_DIR}/../shared/data/onnx" CACHE PATH
    "ONNX node tests as .npy files; they run if this folder exists")

set(topics dtype lazy gguf quantized array rearrange reduce sort onnx_array attention blas concat conv cpu element gemm long_sums network norm npy onnx packed plan rotary tensor testing)
list(TRANSFORM topics APPEND _test.cpp OUTPUT_VARIABLE sources)
# The kernels and the references are optimised. The tests around them build faster without.
add_library(test_support OBJECT support/references.cpp support/padded.cpp)
add_library(test_main OBJECT support/main.cpp)
quoin_configure_target(test_support)
target_link_libraries(test_main PUBLIC Catch2::Catch2)
target_compile_features(test_main PRIVATE cxx_std_20)
if(NOT MSVC)
  target_compile_options(test_support PRIVATE -O3)
  target_compile_options(test_main PRIVATE -O0)
  add_compile_options(-O0)
endif()
if(QUOIN_OPENCL)
  add_compile_definitions(QUOIN_TEST_OPENCL)
endif()

quoin_add_program(properties properties/main.cpp)
target_link_libraries(properties PRIVATE test_support)
target_compile_definitions(properties PRIVATE QUOIN_TEST_REFERENCES)

quoin_add_program(quoin_tests ${sources} support/allocations.cpp)
find_package(OpenMP QUIET)
target_link_libraries(quoin_tests PRIVATE test_main test_support $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)

find_package(nlohmann_json QUIET)
if(nlohmann_json_FOUND)
  target_sources(quoin_tests PRIVATE safetensors_test.cpp)
  target_link_libraries(quoin_tests PRIVATE nlohmann_json::nlohmann_json)
else()
  message(STATUS "The tests of safetensors.hpp are left out, since nlohmann_json is not installed")
endif()

# Files are compiled several together, since most of the time of one goes on its headers.
set_target_properties(quoin_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
function(quoin_compile_together group)
  list(TRANSFORM ARGN APPEND _test.cpp)
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
endfunction()
quoin_compile_together(products blas gemm gguf long_sums packed quantized)
quoin_compile_together(tensors any_backend concat element norm npy rotary safetensors tensor)
quoin_compile_together(arrays array conv onnx_array rearrange reduce sort)
quoin_compile_together(graphs dtype lazy)
quoin_compile_together(networks attention faults layers network onnx testing)
quoin_compile_together(backends cpu gemm_paths interop launches opencl plan program_cache strain tuning)
set_property(TARGET quoin_tests APPEND PROPERTY COMPILE_DEFINITIONS "QUOIN_TESTS=\"${CMAKE_CURRENT_SOURCE_DIR}\"")

# Keeps a test apart from the user's own cache and tuning.
set(isolation QUOIN_CACHE_MB=0 "QUOIN_TUNING_FILE=${CMAKE_CURRENT_BINARY_DIR}/no-tuning")

set(oclgrind_report "\tKernel: ") # which leaves the exit status as it was

function(quoin_add_command name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;ENVIRONMENT;LABELS")
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  set_tests_properties(${name} PROPERTIES
    LABELS "${test_LABELS}"
    FAIL_REGULAR_EXPRESSION "No tests ran;No test cases matched;${oclgrind_report}"
    ENVIRONMENT "${isolation};${test_ENVIRONMENT}")
endfunction()

# Runs the tests that match `filter`.
function(quoin_add_test name filter)
  quoin_add_command(${name} ${ARGN} COMMAND quoin_tests "${filter}" --warn NoAssertions)
endfunction()

set(backends cpu)
if(QUOIN_OPENCL)
  list(APPEND backends opencl)
  target_sources(quoin_tests PRIVATE
    any_backend_test.cpp faults_test.cpp gemm_paths_test.cpp interop_test.cpp launches_test.cpp layers_test.cpp opencl_test.cpp
    program_cache_test.cpp strain_test.cpp tuning_test.cpp)
  foreach(topic any context events faults cache tuning launches fallback models layers own-names threads locale)
    quoin_add_test(opencl.${topic} "[${topic}]" LABELS opencl)
  endforeach()
  foreach(type float double half bfloat16)
    quoin_add_test(opencl.settings.${type} "[settings][${type}]" LABELS opencl long)
  endforeach()
  quoin_add_test(opencl.devices "[devices]" LABELS opencl ENVIRONMENT "POCL_DEVICES=pthread pthread")
  set_tests_properties(opencl.events PROPERTIES TIMEOUT 120) # a call that blocks would hang
  quoin_add_test(opencl.unopened "[unopened]" LABELS opencl ENVIRONMENT "QUOIN_DEVICE=no such chip")
  quoin_add_test(opencl.trace "[trace]" LABELS opencl ENVIRONMENT QUOIN_TRACE=1)
  set_tests_properties(opencl.trace PROPERTIES
    PASS_REGULAR_EXPRESSION "quoin: l2norm: [0-9.e+]+ us: norm, 1 groups of [0-9]+, .* VECTOR=4 .*All tests passed")
  quoin_add_test(opencl.quantized-paths "[quantized-paths]" LABELS opencl long)
  quoin_add_test(opencl.attention-paths "[attention-paths]" LABELS opencl long)
  quoin_add_test(opencl.attention-drawn "[attention-drawn]" LABELS opencl long)
  quoin_add_command(opencl.properties COMMAND properties opencl 0 102 100 LABELS opencl)
  quoin_add_command(opencl.properties.large COMMAND properties large 20 32 250 LABELS opencl)
  quoin_add_command(opencl.properties.large.many COMMAND properties large 1000 500 500 LABELS opencl long)
  quoin_add_command(opencl.properties.many COMMAND properties opencl 1000 620 300 LABELS opencl long)
  quoin_add_test(opencl.settings.models "[models-settings]" LABELS opencl long)
  quoin_add_test(opencl.attention-paths.models "[models-attention]" LABELS opencl long)
  quoin_add_test(opencl.families "[families]" LABELS opencl long)
  quoin_add_program(write_sources EXCLUDE_FROM_ALL matrix_units/write_sources.cpp)
  add_subdirectory(compile_errors)
  add_subdirectory(netlib)
  add_subdirectory(stress)
endif()

quoin_add_command(cpu.properties COMMAND properties cpu 0 2000 100 LABELS cpu)
quoin_add_command(cpu.properties.many COMMAND properties cpu 10000 20000 300 LABELS cpu long)
quoin_add_test(host "[host]" LABELS cpu)
quoin_add_test(host.exit "[exit]" LABELS cpu)
if(UNIX AND NOT CMAKE_CROSSCOMPILING) # qemu cannot start threads after a fork
  quoin_add_test(host.fork "[fork]" LABELS cpu)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  quoin_add_test(host.no-amx "[no-amx]" LABELS cpu) # needs a process that has not yet asked
endif()
foreach(backend IN LISTS backends)
  foreach(topic dtype lazy quantized array rearrange reduce sort conv tensor concat gemm complex packed plan blas norm rotary network attention sums)
    quoin_add_test(${backend}.${topic} "[${backend}][${topic}]~[large]" LABELS ${backend})
  endforeach()
  quoin_add_test(${backend}.large "[${backend}][large]" LABELS ${backend} large)
  if(QUOIN_OPENCL AND CMAKE_SYSTEM_NAME STREQUAL Linux)
    quoin_add_test(${backend}.memory "[${backend}][memory]" LABELS ${backend} long)
  endif()
  quoin_add_test(${backend}.layouts "[${backend}][layouts]" LABELS ${backend} long layouts)
  if(EXISTS "${QUOIN_ONNX_CASES}")
    quoin_add_test(${backend}.onnx "[${backend}][onnx]" LABELS ${backend}
                   ENVIRONMENT "QUOIN_ONNX_CASES=${QUOIN_ONNX_CASES}")
  endif()
  if(EXISTS "${QUOIN_ONNX_CASES}-array")
    quoin_add_test(${backend}.onnx-array "[${backend}][onnx-array]" LABELS ${backend}
                   ENVIRONMENT "QUOIN_ONNX_CASES=${QUOIN_ONNX_CASES}-array")
  endif()
endforeach()

# The tests above take the processor's best path; these force each slower one that it has.
set(slower_paths portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND EXISTS /proc/cpuinfo)
  file(STRINGS /proc/cpuinfo flags REGEX "^flags" LIMIT_COUNT 1)
  if(flags MATCHES "avx512vl")
    list(APPEND slower_paths avx2)
  endif()
  if(flags MATCHES "avx512_bf16")
    list(APPEND slower_paths avx512)
  endif()
  if(flags MATCHES "avx512_bf16" AND flags MATCHES "amx_bf16")
    list(APPEND slower_paths avx512_bf16)
  endif()
endif()
foreach(path IN LISTS slower_paths)
  quoin_add_test(cpu.path.${path} "[cpu]~[large]~[onnx]~[onnx-array]~[layouts]~[memory]" LABELS cpu ENVIRONMENT QUOIN_CPU_PATH=${path})
  quoin_add_command(cpu.path.${path}.properties COMMAND properties cpu 0 2000 100 LABELS cpu ENVIRONMENT QUOIN_CPU_PATH=${path})
endforeach()

# What the short tests need.
add_custom_target(short_tests)
add_dependencies(short_tests quoin_tests properties ${stress_programs})

add_subdirectory(mpi)
add_subdirectory(blas)

add_test(NAME kernel_headers_are_fresh
         COMMAND ${CMAKE_COMMAND} -DCHECK=ON -P "${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake")
