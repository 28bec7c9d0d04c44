foreach(example tour devices gemm concat l2norm rotary search)
  quoin_add_program(${example} ${example}.cpp)
endforeach()
