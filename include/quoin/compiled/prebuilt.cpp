// The checks of arguments and the references, for quoin::compiled.
#define QUOIN_DEFINES_PREBUILT
#include "quoin/quoin.hpp"
#include "quoin/testing.hpp"
