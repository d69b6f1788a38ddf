#include "core/modular.h"

struct modulus modulus_make(uint64_t value) {
    int shift = __builtin_clzll(value);
    return (struct modulus){.value = value,
                            .barrett = UINT64_MAX / value,
                            .reciprocal = (uint64_t)(~(uint128)0 / (value << shift)),
                            .shift = shift};
}

static bool is_strong_probable_prime(uint64_t base, struct modulus n) {
    int twos = __builtin_ctzll(n.value - 1);
    uint64_t x = mod_pow(base, (n.value - 1) >> twos, n);
    if (x == 1)
        return true;
    for (int i = 0; i < twos; i++, x = mod_mul(x, x, n))
        if (x == n.value - 1)
            return true;
    return false;
}

bool is_prime(uint64_t n) {
    // No composite below 2^64 passes Miller and Rabin's test to all of these bases.
    static const uint64_t bases[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37};
    if (n < 2)
        return false;
    for (int i = 0; i < COUNT_OF(bases); i++)
        if (n % bases[i] == 0)
            return n == bases[i];
    struct modulus modulus = modulus_make(n);
    for (int i = 0; i < COUNT_OF(bases); i++)
        if (!is_strong_probable_prime(bases[i], modulus))
            return false;
    return true;
}
