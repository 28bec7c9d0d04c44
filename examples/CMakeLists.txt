foreach(example tour devices gemm concat l2norm rotary search sgemm)
  quoin_add_program(${example} ${example}.cpp)
endforeach()
