#pragma once

// Every built-in layer.
#include "kerata/layers/dense.h"
