// The fields of the kind `scan`, and the tables of its parts.
#pragma once

#include "jobs/common/kind.h"

enum { SCAN_X };
enum { SCAN_AXIS, SCAN_OPERATION, SCAN_EXCLUSIVE, SCAN_REVERSE, SCAN_OVERFLOW };
enum { SCAN_OVERFLOW_INVALID, SCAN_OVERFLOW_WRAP };
enum { SCAN_Y };

// The tensor is seen as slabs of `length` rows of `inner` elements.
enum { SCAN_OUTER, SCAN_LENGTH, SCAN_INNER };

extern const struct verifier scan_verifier;
extern const struct generator scan_generator;
extern const struct importer scan_importer;
extern const struct bench_table scan_bench;
