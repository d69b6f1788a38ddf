// Checking big integers by their residues, with a kind's checks for a modulus.
#pragma once

#include "jobs/common/tools/verify_context.h"

// Calls `check` on a view of the problem in which every big number is reduced: by the job's modulus, or else
// by random primes of 62 bits, in turn. What it leaves in the view's `shared` is passed back.
//
// `denominator_of` is NULL, or gives the array by which an array's numbers are divided, or NO_ARRAY.
void verify_reduced(struct verify_context *ctx, int modulus_input, int (*denominator_of)(int array),
                    void (*check)(struct verify_context *ctx));

// Whether that scalar is the least positive common denominator of the array, or blank like all of it.
bool verify_denominator(struct verify_context *ctx, int array, int denominator);
