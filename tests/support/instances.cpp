#define INSTANCE template
#include "instances.hpp"
