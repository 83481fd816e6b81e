#pragma once

// All of Kerata.
#include "kerata/dataset.h"
#include "kerata/error.h"
#include "kerata/function.h"
#include "kerata/layers.h"
#include "kerata/log.h"
#include "kerata/model.h"
#include "kerata/ops.h"
#include "kerata/seed.h"
#include "kerata/strategy.h"
#include "kerata/version.h"
