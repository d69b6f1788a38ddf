// The fields of the kind `polymul`, and the tables of its parts.
#pragma once

#include "jobs/common/kind.h"

enum { POLYMUL_A, POLYMUL_B, POLYMUL_MODULUS };
enum { POLYMUL_WRAP };
enum { POLYMUL_C };

extern const struct verifier polymul_verifier;
extern const struct generator polymul_generator;
extern const struct importer polymul_importer;
extern const struct bench_table polymul_bench;
