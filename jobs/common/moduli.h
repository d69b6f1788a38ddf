// The `modulus` input, which rref and polymul share.
#pragma once

#include "core/modular.h"
#include "jobs/common/kind.h"

#define MODULUS_FIELD                                                                                        \
    { "modulus", "mod modulo moduli prime primes p", .parameter = true, .parameter_limit = UINT64_MAX }

// For the foreign keywords of a kind that has no modulus.
#define MODULUS_KEYWORDS "modulus mod modulo modulos moduli prime primes "

// Rejects the problem if the number at `data` cannot be its modulus, and then returns a harmless one.
struct modulus modulus_check(const struct job *job, int input, const void *data, bool needs_prime,
                             struct statuses *statuses, int64_t problem);

// One checked modulus per problem, in host memory from the back end.
struct modulus *moduli_of_batch(struct backend *backend, const struct batch *batch, int input,
                                bool needs_prime);
