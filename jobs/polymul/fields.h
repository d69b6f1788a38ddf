// The fields of the kind `polymul`.
#pragma once

#include "jobs/common/kind.h"

enum { POLYMUL_A, POLYMUL_B, POLYMUL_MODULUS };
enum { POLYMUL_WRAP };
enum { POLYMUL_C };
