# Defines quoin::opencl from the system's OpenCL, and fetches from Khronos whatever is missing.
include(FetchContent)
set(quoin_khronos_release v2024.10.24)

function(quoin_fetch_khronos name repository)
  FetchContent_Declare(${name}
    GIT_REPOSITORY https://github.com/KhronosGroup/${repository}.git
    GIT_TAG ${quoin_khronos_release}
    GIT_SHALLOW ON
    ${ARGN})
  FetchContent_MakeAvailable(${name})
  set(${name}_SOURCE_DIR "${${name}_SOURCE_DIR}" PARENT_SCOPE)
endfunction()

find_package(OpenCL QUIET)
# Apple's framework has its headers under OpenCL/, which is enough for CLHPP.
if(OpenCL_INCLUDE_DIR AND (OpenCL_FOUND OR QUOIN_LOAD_OPENCL))
  set(quoin_has_opencl ON)
  find_path(QUOIN_CLHPP_DIR CL/opencl.hpp HINTS "${OpenCL_INCLUDE_DIR}")
endif()

# A project that wants only the CPU must not wait for a download, or fail for want of a network.
if(QUOIN_OPENCL STREQUAL AUTO AND NOT quoin_is_top_level AND NOT (quoin_has_opencl AND QUOIN_CLHPP_DIR))
  message(STATUS "quoin::opencl is left out, since OpenCL or CL/opencl.hpp is missing; set QUOIN_OPENCL to ON to fetch them")
  set(QUOIN_OPENCL OFF)
  return()
endif()

add_library(quoin_opencl INTERFACE)
quoin_name_target(opencl quoin_opencl)
target_link_libraries(quoin_opencl INTERFACE quoin)

if(quoin_has_opencl)
  target_include_directories(quoin_opencl SYSTEM INTERFACE "${OpenCL_INCLUDE_DIR}")
else()
  enable_language(C)
  quoin_fetch_khronos(opencl_headers OpenCL-Headers)
  target_link_libraries(quoin_opencl INTERFACE OpenCL::Headers)
endif()

if(QUOIN_LOAD_OPENCL)
  target_compile_definitions(quoin_opencl INTERFACE QUOIN_LOAD_OPENCL)
  target_link_libraries(quoin_opencl INTERFACE ${CMAKE_DL_LIBS})
else()
  if(NOT OpenCL_FOUND)
    quoin_fetch_khronos(opencl_loader OpenCL-ICD-Loader)
  endif()
  target_link_libraries(quoin_opencl INTERFACE OpenCL::OpenCL)
endif()

if(QUOIN_CLHPP_DIR)
  target_include_directories(quoin_opencl SYSTEM INTERFACE "${QUOIN_CLHPP_DIR}")
else()
  # A folder with no CMakeLists.txt, since only the header is wanted.
  quoin_fetch_khronos(opencl_clhpp OpenCL-CLHPP SOURCE_SUBDIR include/CL GIT_SUBMODULES "")
  target_include_directories(quoin_opencl SYSTEM INTERFACE "${opencl_clhpp_SOURCE_DIR}/include")
endif()
