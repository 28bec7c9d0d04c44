# Defines quoin::compiled, in this project and in one that has found it installed. It is built with
# the consumer's compiler, and only if something links it.
function(quoin_define_compiled include_folder with_opencl headers)
  set(folder "${include_folder}/quoin/compiled")
  add_library(quoin_compiled STATIC EXCLUDE_FROM_ALL
    "${folder}/array.cpp" "${folder}/cpu.cpp" "${folder}/cpu_blas.cpp" "${folder}/cpu_formula.cpp" "${folder}/cpu_gemm.cpp"
    "${folder}/cpu_quantized.cpp" "${folder}/graph.cpp" "${folder}/prebuilt.cpp")
  if(with_opencl)
    target_sources(quoin_compiled PRIVATE "${folder}/opencl.cpp" "${folder}/opencl_array.cpp")
  endif()
  target_link_libraries(quoin_compiled PUBLIC ${headers})
  target_compile_definitions(quoin_compiled PUBLIC QUOIN_COMPILED)
  set_target_properties(quoin_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON)
  if(NOT MSVC)
    target_compile_options(quoin_compiled PRIVATE -O2) # so that a debug build is fast too
  endif()
  quoin_name_target(compiled quoin_compiled)
endfunction()

# Not an alias, so that a consumer can export a library that links it without exporting quoin too.
function(quoin_name_target name target)
  add_library(quoin::${name} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(quoin::${name} INTERFACE ${target})
endfunction()
