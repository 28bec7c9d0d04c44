# cases.cpp must compile as it is, and fail with one readable error for each MISTAKE.
if(MSVC)
  return()
endif()

set(includes "$<TARGET_PROPERTY:quoin_tests,INCLUDE_DIRECTORIES>")
set(compile ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -DQUOIN_COMPILED "-I$<JOIN:${includes},$<SEMICOLON>-I>"
    "${CMAKE_CURRENT_SOURCE_DIR}/cases.cpp")
add_test(NAME compiles.without_mistakes COMMAND ${compile} COMMAND_EXPAND_LISTS)

function(quoin_must_not_compile mistake message)
  add_test(NAME compiles.not_with_${mistake} COMMAND ${compile} -DMISTAKE=${mistake} COMMAND_EXPAND_LISTS)
  set_tests_properties(compiles.not_with_${mistake} PROPERTIES
    PASS_REGULAR_EXPRESSION "error[^\n]*${message}" FAIL_REGULAR_EXPRESSION "error:.*error:")
endfunction()

quoin_must_not_compile(mixed_types "different element types")
quoin_must_not_compile(mixed_backends "different backends")
quoin_must_not_compile(mixed_parts "parts have different element types or backends")
quoin_must_not_compile(integer_product "takes float, double, half, bfloat16 or complex")
quoin_must_not_compile(read_only_result "read-only")
quoin_must_not_compile(device_address "only a Cpu tensor has addresses")
quoin_must_not_compile(assigned_view "(discards qualifiers|no viable overloaded|operator=)")
quoin_must_not_compile(unnamed_window "(ambiguous|deleted)")
