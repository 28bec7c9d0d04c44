// Recording and fusion, for quoin::compiled.
#include "quoin/graph/definitions.hpp"
