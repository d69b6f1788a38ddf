#include "base/ntt.h"

#include "base/sizes.h"

#include <math.h>

// All the primes k·2^27 + 1 below 2^32. Their product, 2^157, exceeds 2^26 terms of 2^128.
static const uint32_t transform_primes[NTT_MAX_PRIMES] = {2013265921U, 2281701377U, 3221225473U, 3489660929U,
                                                          3892314113U};

static uint32_t to_montgomery(uint64_t x, struct modulus q) {
    return (uint32_t)mod_reduce(x << 32, q);
}

static uint64_t root_of_unity(int log_order, struct modulus q) {
    uint64_t non_square = 2;
    while (mod_pow(non_square, q.value / 2, q) == 1)
        non_square++;
    return mod_pow(non_square, q.value >> log_order, q);
}

static void add_prime(struct ntt_plan *plan, uint32_t value) {
    struct modulus q = modulus_make(value);
    struct ntt_prime *prime = &plan->primes[plan->prime_count];
    prime->value = value;
    prime->inverse = value;
    for (int step = 0; step < 4; step++) // Newton's iteration doubles the 3 bits that are right at first
        prime->inverse *= 2 - value * prime->inverse;
    prime->one = to_montgomery(1, q);
    prime->r_squared = to_montgomery(prime->one, q);
    prime->scale = (uint32_t)mod_mul(prime->r_squared, mod_inverse((uint64_t)1 << plan->log_size, q), q);

    uint64_t root = root_of_unity(plan->log_size, q);
    uint64_t inverse_root = mod_inverse(root, q);
    for (int bit = plan->log_size - 2; bit >= 0; bit--) {
        prime->roots[0][bit] = to_montgomery(root, q);
        prime->roots[1][bit] = to_montgomery(inverse_root, q);
        root = mod_mul(root, root, q);
        inverse_root = mod_mul(inverse_root, inverse_root, q);
    }
    for (int i = 0; i < plan->prime_count; i++)
        prime->garner[i] = to_montgomery(mod_inverse(plan->primes[i].value, q), q);
    plan->prime_count++;
}

static bool has_roots(uint64_t modulus, int log_size) {
    return modulus <= UINT32_MAX && modulus % ((uint64_t)1 << log_size) == 1 && is_prime(modulus);
}

bool ntt_plan_make(struct ntt_plan *plan, int64_t a_length, int64_t b_length, uint64_t largest_modulus,
                   bool only_modulus) {
    *plan = (struct ntt_plan){.log_size = (int)max_size(1, ceil_log2(a_length + b_length - 1))};
    if (plan->log_size > NTT_MAX_LOG)
        return false;
    if (only_modulus && has_roots(largest_modulus, plan->log_size)) {
        add_prime(plan, (uint32_t)largest_modulus);
        return true;
    }
    // The primes' product must exceed every coefficient of the product over the integers.
    const double rounding_margin = 1e-6;
    double bits = 2 * log2((double)(largest_modulus - 1)) + log2((double)min_size(a_length, b_length)) +
                  rounding_margin;
    do {
        uint32_t prime = transform_primes[plan->prime_count];
        add_prime(plan, prime);
        bits -= log2(prime);
    } while (bits > 0);
    return true;
}
