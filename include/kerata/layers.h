#pragma once

// Every built-in layer.
#include "kerata/layers/conv.h"
#include "kerata/layers/dense.h"
#include "kerata/layers/dropout.h"
#include "kerata/layers/flatten.h"
