quoin_add_program(quoin-tune tune.cpp)
