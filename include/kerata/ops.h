#pragma once

/// Operations on tensors, with the names, the broadcasting and the types of `keras.ops`.

#include "kerata/ops/activations.h"
#include "kerata/ops/attention.h"
#include "kerata/ops/control.h"
#include "kerata/ops/conversion.h"
#include "kerata/ops/creation.h"
#include "kerata/ops/elementwise.h"
#include "kerata/ops/indexing.h"
#include "kerata/ops/logic.h"
#include "kerata/ops/losses.h"
#include "kerata/ops/math.h"
#include "kerata/ops/normalization.h"
#include "kerata/ops/products.h"
#include "kerata/ops/reductions.h"
#include "kerata/ops/replicas.h"
#include "kerata/ops/shape.h"
#include "kerata/ops/sorting.h"
#include "kerata/ops/special.h"
#include "kerata/ops/statistics.h"
#include "kerata/ops/vectorize.h"
#include "kerata/ops/windows.h"
