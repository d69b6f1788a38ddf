// The fields of the kind `scan`.
#pragma once

#include "jobs/common/kind.h"

enum { SCAN_X, SCAN_SEGMENTS };
enum { SCAN_AXIS, SCAN_OPERATION, SCAN_EXCLUSIVE, SCAN_REVERSE, SCAN_OVERFLOW, SCAN_SKIPNA };
enum { SCAN_OVERFLOW_INVALID, SCAN_OVERFLOW_WRAP };
enum { SCAN_Y };

// The tensor is seen as slabs of `length` rows of `inner` elements.
enum { SCAN_OUTER, SCAN_LENGTH, SCAN_INNER };
