find_package(Catch2 QUIET)
if(NOT Catch2_FOUND OR Catch2_VERSION VERSION_LESS 2.13)
  include(FetchContent)
  FetchContent_Declare(Catch2
    GIT_REPOSITORY https://github.com/catchorg/Catch2.git GIT_TAG v3.7.1 GIT_SHALLOW ON)
  FetchContent_MakeAvailable(Catch2)
endif()

set(QUOIN_ONNX_CASES "${PROJECT_SOURCE_DIR}/../shared/data/onnx" CACHE PATH
    "ONNX node tests as .npy files; they run if this folder exists")

set(QUOIN_TEST_TOPICS "" CACHE STRING "The test files to build, of those that need no OpenCL; empty for all")
if(NOT QUOIN_TEST_TOPICS)
  set(QUOIN_TEST_TOPICS attention blas concat cpu element gemm network norm npy onnx packed plan rotary
      tensor testing)
endif()
list(TRANSFORM QUOIN_TEST_TOPICS APPEND _test.cpp OUTPUT_VARIABLE sources)
quoin_add_program(quoin_tests ${sources}
  support/allocations.cpp support/instances.cpp support/main.cpp support/padded.cpp)
find_package(OpenMP QUIET)
target_link_libraries(quoin_tests PRIVATE Catch2::Catch2 $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
if(NOT MSVC)
  # The kernels are built as most users build them. The tests around them build faster with less.
  target_compile_options(quoin_tests PRIVATE -O1)
  set_source_files_properties(support/instances.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()

# Files that use the same operations are compiled together, which halves the time of the build.
set_target_properties(quoin_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
function(quoin_compile_together group)
  list(TRANSFORM ARGN APPEND _test.cpp)
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
endfunction()
quoin_compile_together(products blas gemm gemm_paths packed plan)
quoin_compile_together(tensors concat element norm npy rotary tensor)
quoin_compile_together(networks attention layers network onnx testing)
quoin_compile_together(backends cpu interop opencl program_cache tuning)

# Keeps a test apart from the user's own cache and tuning.
set(isolation QUOIN_CACHE_MB=0 "QUOIN_TUNING_FILE=${CMAKE_CURRENT_BINARY_DIR}/no-tuning")

# Runs the tests that match `filter`.
function(quoin_add_test name filter)
  cmake_parse_arguments(PARSE_ARGV 2 test "" "" "ENVIRONMENT;LABELS")
  add_test(NAME ${name} COMMAND quoin_tests "${filter}" --warn NoAssertions)
  set_tests_properties(${name} PROPERTIES
    LABELS "${test_LABELS}"
    FAIL_REGULAR_EXPRESSION "No tests ran;No test cases matched"
    ENVIRONMENT "${isolation};${test_ENVIRONMENT}")
endfunction()

set(backends cpu)
if(QUOIN_OPENCL)
  list(APPEND backends opencl)
  target_sources(quoin_tests PRIVATE
    gemm_choice_test.cpp gemm_paths_test.cpp interop_test.cpp layers_test.cpp opencl_test.cpp
    program_cache_test.cpp tuning_test.cpp)
  target_compile_definitions(quoin_tests PRIVATE QUOIN_TEST_OPENCL)
  foreach(topic context cache tuning choice fallback layers)
    quoin_add_test(opencl.${topic} "[${topic}]" LABELS opencl)
  endforeach()
  foreach(type float double half bfloat16)
    quoin_add_test(opencl.settings.${type} "[settings][${type}]" LABELS opencl long)
  endforeach()
  quoin_add_test(opencl.families "[families]" LABELS opencl long)
  quoin_add_program(write_sources EXCLUDE_FROM_ALL ptx/write_sources.cpp)
  add_subdirectory(compile_errors)
  add_subdirectory(netlib)
endif()

quoin_add_test(host "[host]" LABELS cpu)
quoin_add_test(host.exit "[exit]" LABELS cpu)
if(UNIX AND NOT CMAKE_CROSSCOMPILING) # qemu cannot start threads after a fork
  quoin_add_test(host.fork "[fork]" LABELS cpu)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  quoin_add_test(host.no-amx "[no-amx]" LABELS cpu) # needs a process that has not yet asked
endif()
foreach(backend IN LISTS backends)
  foreach(topic tensor concat gemm complex packed plan blas norm rotary network attention)
    quoin_add_test(${backend}.${topic} "[${backend}][${topic}]~[large]~[sweep]" LABELS ${backend})
  endforeach()
  quoin_add_test(${backend}.large "[${backend}][large]" LABELS ${backend} large)
  quoin_add_test(${backend}.sweep "[${backend}][sweep]" LABELS ${backend} long)
  quoin_add_test(${backend}.layouts "[${backend}][layouts]" LABELS ${backend} long layouts)
  if(EXISTS "${QUOIN_ONNX_CASES}")
    quoin_add_test(${backend}.onnx "[${backend}][onnx]" LABELS ${backend}
                   ENVIRONMENT "QUOIN_ONNX_CASES=${QUOIN_ONNX_CASES}")
  endif()
endforeach()

# The tests above take the processor's best path; these force each slower one that it has.
set(slower_paths portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND EXISTS /proc/cpuinfo)
  file(STRINGS /proc/cpuinfo flags REGEX "^flags" LIMIT_COUNT 1)
  if(flags MATCHES "avx512vl")
    list(APPEND slower_paths avx2)
  endif()
  if(flags MATCHES "amx_bf16")
    list(APPEND slower_paths avx512)
  endif()
endif()
foreach(path IN LISTS slower_paths)
  quoin_add_test(cpu.path.${path} "[cpu]~[large]~[sweep]~[onnx]~[layouts]" LABELS cpu ENVIRONMENT QUOIN_CPU_PATH=${path})
endforeach()

add_test(NAME kernel_headers_are_fresh
         COMMAND ${CMAKE_COMMAND} -DCHECK=ON -P "${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake")
