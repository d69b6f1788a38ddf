// The fields of the kind `rref`.
#pragma once

#include "jobs/common/kind.h"
#include "linalg/rref.h"

enum { RREF_MODULUS = RREF_B + 1 };
