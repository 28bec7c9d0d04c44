foreach(example tour devices gemm concat l2norm rotary search sgemm layers own_kernel)
  quoin_add_program(${example} ${example}.cpp)
endforeach()

find_package(nlohmann_json QUIET)
find_package(ZLIB QUIET)
find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(PICTURES QUIET IMPORTED_TARGET stb libexif)
endif()

# The remaining arguments are the libraries that it needs.
function(quoin_add_model_example name source debian_packages)
  foreach(library nlohmann_json::nlohmann_json ${ARGN})
    if(NOT TARGET ${library})
      message(STATUS "examples/${name} is left out; on Debian it needs: nlohmann-json3-dev ${debian_packages}")
      return()
    endif()
  endforeach()
  quoin_add_program(${name} ${source})
  target_link_libraries(${name} PRIVATE nlohmann_json::nlohmann_json ${ARGN})
endfunction()

quoin_add_model_example(llama llama/main.cpp "")
quoin_add_model_example(embed embed/main.cpp "")
quoin_add_model_example(classify classify/main.cpp "libstb-dev libexif-dev pkg-config" PkgConfig::PICTURES)
quoin_add_model_example(train train.cpp zlib1g-dev ZLIB::ZLIB)
set_source_files_properties(llama/main.cpp PROPERTIES
  COMPILE_DEFINITIONS "QUOIN_LLAMA_FRONT_END=\"${CMAKE_CURRENT_SOURCE_DIR}/llama/prompt.py\"")
