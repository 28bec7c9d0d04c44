// Layers that are made by name, from "key=value" properties, on either engine. Link with -lOpenCL.
#pragma once

#include "quoin/layers/registry.hpp"
