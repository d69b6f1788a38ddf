#include "jobs/polymul/tools/divisors.h"

#include "jobs/common/tools/verify_context.h"
#include "util/draws.h"

#include <math.h>
#include <string.h>

// There are at least p^d / 2d divisors to draw from, and at most length / d of them divide.
int divisor_degree(uint64_t prime, int64_t length) {
    return (int)((MISS_BITS + 1 + log2((double)length + 1)) / log2((double)prime)) + 1;
}

static void subtract_multiple(uint64_t *from, const uint64_t *terms, int count, uint64_t factor,
                              struct modulus m) {
    for (int i = 0; factor != 0 && i < count; i++)
        from[i] = mod_sub(from[i], mod_mul(factor, terms[i], m), m);
}

void remainder_add(const struct divisor *divisor, struct remainder *into, const struct remainder *more) {
    for (int i = 0; i < divisor->degree; i++)
        into->terms[i] = mod_add(into->terms[i], more->terms[i], divisor->modulus);
}

void remainder_multiply(const struct divisor *divisor, struct remainder *into, const struct remainder *by) {
    struct modulus m = divisor->modulus;
    int degree = divisor->degree;
    uint64_t product[2 * MAX_DEGREE] = {0};
    for (int i = 0; i < degree; i++)
        subtract_multiple(product + i, by->terms, degree, mod_sub(0, into->terms[i], m), m);
    for (int i = degree - 2; i >= 0; i--)
        subtract_multiple(product + i, divisor->low, degree, product[degree + i], m);
    memcpy(into->terms, product, (size_t)degree * sizeof *product);
}

static struct remainder raise(const struct divisor *divisor, const struct remainder *base,
                              uint64_t exponent) {
    struct remainder power = exponent ? *base : (struct remainder){{1}};
    for (int bit = bit_length(exponent) - 2; bit >= 0; bit--) {
        remainder_multiply(divisor, &power, &power);
        if (exponent >> bit & 1)
            remainder_multiply(divisor, &power, base);
    }
    return power;
}

struct remainder remainder_of_x_to(const struct divisor *divisor, uint64_t exponent) {
    struct remainder x = {{0, 1}};
    if (divisor->degree == 1)
        x = (struct remainder){{mod_sub(0, divisor->low[0], divisor->modulus)}};
    return raise(divisor, &x, exponent);
}

// Euclid's algorithm, modulo a prime.
static bool is_coprime(const struct divisor *divisor, struct remainder remainder) {
    struct modulus p = divisor->modulus;
    uint64_t whole[MAX_DEGREE + 1];
    memcpy(whole, divisor->low, sizeof divisor->low);
    whole[divisor->degree] = 1;
    uint64_t *longer = whole;
    uint64_t *shorter = remainder.terms;
    for (int high = divisor->degree, low = high - 1;; low--) {
        while (low >= 0 && shorter[low] == 0)
            low--;
        if (low <= 0)
            return low == 0;
        uint64_t inverse = mod_inverse(shorter[low], p);
        for (; high >= low; high--)
            subtract_multiple(longer + high - low, shorter, low + 1, mod_mul(longer[high], inverse, p), p);
        uint64_t *rest = longer;
        longer = shorter;
        shorter = rest;
        high = low;
    }
}

// Ben-Or's test: x^(p^k) - x is the product of the irreducibles whose degrees divide k.
static bool is_irreducible(const struct divisor *divisor) {
    struct remainder power = {{0, 1}};
    for (int k = 1; k <= divisor->degree / 2; k++) {
        power = raise(divisor, &power, divisor->modulus.value);
        struct remainder difference = power;
        difference.terms[1] = mod_sub(difference.terms[1], 1, divisor->modulus);
        if (!is_coprime(divisor, difference))
            return false;
    }
    return true;
}

struct divisor divisor_draw(uint64_t prime, uint64_t power, int degree, uint64_t seed) {
    struct divisor divisor = {modulus_make(prime), degree};
    for (int64_t drawn = 0; divisor.low[0] == 0 || !is_irreducible(&divisor);)
        for (int i = 0; i < degree; i++)
            divisor.low[i] = draw_below(seed, drawn++, prime);
    divisor.modulus = modulus_make(power);
    return divisor;
}
