// Layers that are made by name, from "key=value" properties, on either engine. Link with -lOpenCL.
#pragma once

#include "quoin/core/hide_macros.inl"

#include "quoin/layers/optimizers.hpp"
#include "quoin/layers/registry.hpp"

#include "quoin/core/restore_macros.inl"
