# Turns each kernels/*.cl into a header, so that `-I include` is all that a user needs.
#
#   cmake -P cmake/EmbedKernels.cmake             writes the headers
#   cmake -DCHECK=ON -P cmake/EmbedKernels.cmake  fails if one is stale
cmake_minimum_required(VERSION 3.18)

get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
set(folder "${root}/include/quoin/opencl/kernels")
set(longest_literal 16380) # MSVC's limit
file(GLOB sources "${root}/kernels/*.cl")
file(GLOB leftovers "${folder}/*.hpp")

foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  file(READ "${source}" text)
  string(REGEX MATCHALL "#include \"[a-z_]+\\.cl\"" directives "${text}")
  string(REGEX REPLACE "#include \"[a-z_]+\\.cl\"" "" text "${text}")
  string(LENGTH "${text}" length)
  if(length GREATER_EQUAL longest_literal)
    message(FATAL_ERROR "kernels/${name}.cl has ${length} bytes; split it to stay under ${longest_literal}")
  endif()

  set(includes "")
  set(needs "")
  foreach(directive IN LISTS directives)
    string(REGEX REPLACE ".*\"([a-z_]+)\\.cl\"" "\\1" needed "${directive}")
    string(APPEND includes "#include \"quoin/opencl/kernels/${needed}.hpp\"\n")
    list(APPEND needs "&${needed}")
  endforeach()
  list(JOIN needs ", " needs)
  set(wanted "// Generated from kernels/${name}.cl by cmake/EmbedKernels.cmake. Do not edit.
#pragma once

${includes}#include \"quoin/opencl/source.hpp\"

namespace quoin::detail::opencl::kernels {
inline constexpr SourceFile ${name}{\"${name}\", {${needs}}, R\"quoin(${text})quoin\"};
}
")

  set(header "${folder}/${name}.hpp")
  list(REMOVE_ITEM leftovers "${header}")
  set(found "")
  if(EXISTS "${header}")
    file(READ "${header}" found)
  endif()
  if(NOT found STREQUAL wanted)
    if(CHECK)
      message(FATAL_ERROR "${header} is stale; run: cmake -P cmake/EmbedKernels.cmake")
    endif()
    file(WRITE "${header}" "${wanted}")
  endif()
endforeach()

if(leftovers)
  message(FATAL_ERROR "No kernel source remains for: ${leftovers}")
endif()
