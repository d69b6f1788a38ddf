#include "jobs/verify/factors.h"

#include "base/modular.h"

static uint64_t gcd(uint64_t a, uint64_t b) {
    return b ? gcd(b, a % b) : a;
}

// Pollard's rho, with Brent's search for the cycle. It may return the number itself.
static uint64_t rho_divisor(struct modulus m, uint64_t increment) {
    uint64_t walker = 2;
    for (int64_t steps = 1;; steps *= 2) {
        uint64_t marker = walker;
        for (int64_t i = 0; i < steps; i++) {
            walker = mod_add(mod_mul(walker, walker, m), increment, m);
            uint64_t divisor = gcd(m.value, mod_sub(walker, marker, m));
            if (divisor > 1)
                return divisor;
        }
    }
}

static uint64_t some_prime_factor(uint64_t number) {
    const uint64_t trial_limit = 256;
    for (uint64_t divisor = 2; divisor < trial_limit; divisor++)
        if (number % divisor == 0)
            return divisor;
    for (uint64_t increment = 1; !is_prime(number); increment++)
        number = rho_divisor(modulus_make(number), increment % number);
    return number;
}

struct factors factors_of(uint64_t number) {
    struct factors factors = {0};
    for (; number > 1; factors.count++) {
        uint64_t prime = factors.primes[factors.count] = some_prime_factor(number);
        for (factors.powers[factors.count] = 1; number % prime == 0; number /= prime)
            factors.powers[factors.count] *= prime;
    }
    return factors;
}
