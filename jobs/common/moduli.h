// The `modulus` input, which rref and polymul share.
#pragma once

#include "core/modular.h"
#include "jobs/common/kind.h"

#define MODULUS_FIELD(...)                                                                                   \
    {                                                                                                        \
        "modulus", "mod modulo moduli prime primes p", .parameter = true, .parameter_limit = UINT64_MAX,     \
                                                       .waiver = "ring", __VA_ARGS__                         \
    }

// For the foreign keywords of a kind that has no modulus.
#define MODULUS_KEYWORDS "modulus mod modulo modulos moduli prime primes "

enum modulus_need { MODULUS_ANY, MODULUS_PRIME, MODULUS_TWO };

// Rejects the problem if the number at `data` cannot be its modulus, and then returns a harmless one. An
// input that is absent stands for 2.
struct modulus modulus_check(const struct job *job, int input, const void *data, enum modulus_need need,
                             struct statuses *statuses, int64_t problem);

// A batch's checked moduli, in host memory from the back end.
struct moduli {
    const struct modulus *each; // NULL after a fault
    int64_t step;               // 1, or 0 if the first serves all
    uint64_t smallest, largest;

    // Unless they are very many, no two of these are equal.
    const struct modulus *distinct;
    int64_t distinct_count;
    const int64_t *place_of; // each problem's among them
};

struct moduli moduli_of_batch(struct backend *backend, const struct batch *batch, int input,
                              enum modulus_need need);

// As kernels need them.
const struct modulus *moduli_on_backend(struct backend *backend, struct moduli moduli, int64_t count);
