// The fields of the kind `rref`, and the tables of its parts.
#pragma once

#include "jobs/common/kind.h"
#include "linalg/rref.h"

enum { RREF_MODULUS = RREF_B + 1 };

extern const struct verifier rref_verifier;
extern const struct generator rref_generator;
extern const struct importer rref_importer;
extern const struct bench_table rref_bench;
