#define INSTANCE template
#include "references.hpp"
