// Verifying `polymul`. A product that is wrong is so modulo some prime power of the modulus, and there it is
// compared with its factors modulo a random irreducible polynomial. Short ones are simply multiplied again.
#include "core/modular.h"
#include "jobs/common/tools/reduction.h"
#include "jobs/common/tools/verifier.h"
#include "jobs/polymul/fields.h"
#include "jobs/polymul/tools/divisors.h"
#include "util/draws.h"
#include "util/portable.h"

#include "jobs/common/tools/tools.h"
#include <inttypes.h>
#include <string.h>

enum { MAX_FACTORS = 15 }; // the product of the first 16 primes is past 2^64

struct factors {
    int count;
    uint64_t primes[MAX_FACTORS], powers[MAX_FACTORS];
};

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

// Takes a number of at least 1.
static struct factors factors_of(uint64_t number) {
    struct factors factors = {0};
    for (; number > 1; factors.count++) {
        uint64_t prime = factors.primes[factors.count] = some_prime_factor(number);
        for (factors.powers[factors.count] = 1; number % prime == 0; number /= prime)
            factors.powers[factors.count] *= prime;
    }
    return factors;
}

enum { MULTIPLIED, EVALUATED, REDUCED };
enum { C = MAX_INPUTS + POLYMUL_C, RUN = 1024, MOST_SCHOOLBOOK_PRODUCTS = 1024 };

struct multiplication {
    struct matrix a, b, c;
    enum wrap wrap;
};

static struct multiplication view_product(struct verify_context *ctx) {
    return (struct multiplication){verify_view_all(ctx, POLYMUL_A), verify_view_all(ctx, POLYMUL_B),
                                   verify_view_all(ctx, C), (enum wrap)ctx->job->options[POLYMUL_WRAP]};
}

static void multiply_again(struct verify_context *ctx, const struct multiplication *product,
                           struct modulus m) {
    int64_t a_length = product->a.rows;
    int64_t b_length = product->b.rows;
    uint64_t *terms = verify_alloc(ctx, product->c.rows, sizeof *terms);
    for (int64_t i = 0; terms && i < a_length; i++) {
        uint64_t factor = load_residue(product->a.data, product->a.type, i, m);
        for (int64_t j = 0; j < b_length; j++) {
            uint64_t term = mod_mul(factor, load_residue(product->b.data, product->b.type, j, m), m);
            bool wraps = i + j >= product->c.rows;
            uint64_t *sum = &terms[wraps ? i + j - product->c.rows : i + j];
            *sum =
                wraps && product->wrap == WRAP_NEGACYCLIC ? mod_sub(*sum, term, m) : mod_add(*sum, term, m);
        }
    }
    for (int64_t k = 0; terms && k < product->c.rows && verify_is_sound(ctx); k++)
        if (load_integer(product->c.data, product->c.type, k) != terms[k])
            verify_refute(ctx, C, "coefficient %" PRId64 " is %" PRIu64 ", but should be %" PRIu64, k,
                          load_integer(product->c.data, product->c.type, k), terms[k]);
    verify_note(ctx, MULTIPLIED);
}

// The remainder that a long division has reached, from its last quotient digits, the earliest first. Since
// the dividend's digits go in at the top, it is the remainder of the dividend times x^degree.
static struct remainder remainder_after(const struct divisor *divisor, const uint64_t *digits) {
    struct remainder remainder = {{0}};
    for (int k = 0; k < divisor->degree; k++)
        remainder.terms[k] =
            mod_sub(0, residue_dot(digits + divisor->degree - 1 - k, divisor->low, k + 1, divisor->modulus),
                    divisor->modulus);
    return remainder;
}

// With `weights`, it also sums the remainders of the dividend's first i digits, times weight i. For two
// factors of length n, that is the remainder of their product's part from x^n on.
static struct remainder divide(const struct divisor *divisor, struct matrix dividend,
                               const struct matrix *weights, struct remainder *weighted) {
    struct modulus m = divisor->modulus;
    int degree = divisor->degree;
    uint64_t digits[MAX_DEGREE + RUN];
    uint64_t factors[RUN];
    uint64_t sums[MAX_DEGREE] = {0};
    memset(digits, 0, (size_t)degree * sizeof *digits);
    for (int64_t first = 0; first < dividend.rows; first += RUN) {
        int64_t count = min_size(RUN, dividend.rows - first);
        for (int64_t i = 0; i < count; i++)
            digits[degree + i] =
                mod_sub(load_residue(dividend.data, dividend.type, dividend.rows - 1 - first - i, m),
                        residue_dot(digits + i, divisor->low, degree, m), m);
        for (int64_t i = 0; weights && i < count; i++)
            factors[i] = load_residue(weights->data, weights->type, first + i, m);
        for (int k = 0; weights && k < degree; k++)
            sums[k] = mod_add(sums[k], residue_dot(factors, digits + k, count, m), m);
        memmove(digits, digits + count, (size_t)degree * sizeof *digits);
    }
    if (weights)
        *weighted = remainder_after(divisor, sums);
    return remainder_after(divisor, digits);
}

struct divisors {
    uint64_t modulus;
    int64_t length;
    int count;
    struct divisor each[MAX_FACTORS];
};

// Finding them can cost more than using them, and they serve any product equally well.
static const struct divisors *divisors_for(uint64_t modulus, int64_t length, uint64_t seed) {
    static _Thread_local struct divisors last;
    if (last.modulus == modulus && last.length == length)
        return &last;
    struct factors factors = factors_of(modulus);
    last.modulus = modulus;
    last.length = length;
    last.count = factors.count;
    for (int i = 0; i < factors.count; i++)
        last.each[i] = divisor_draw(factors.primes[i], factors.powers[i],
                                    divisor_degree(factors.primes[i], length), draw_word(seed, i));
    return &last;
}

struct division {
    const struct divisors *divisors;
    const struct pass *pass;
    struct remainder *sums; // one for each divisor
    int64_t unreduced;      // the first coefficient of c that is no residue, by its position in the tile
};

static void divide_part(void *context, int64_t first, int64_t end) {
    struct division *division = context;
    struct matrix part = matrix_rows(division->pass->values, first, end - first);
    uint64_t lowest = (uint64_t)(division->pass->tile.row + first);
    for (int64_t k = 0; division->pass->array == C && k < part.rows; k++) {
        if (load_integer(part.data, part.type, k) >= division->divisors->modulus) {
            note_first(&division->unreduced, first + k);
            return;
        }
    }
    for (int i = 0; i < division->divisors->count; i++) {
        const struct divisor *divisor = &division->divisors->each[i];
        struct remainder remainder = divide(divisor, part, NULL, NULL);
        if (lowest > 0) {
            struct remainder shift = remainder_of_x_to(divisor, lowest);
            remainder_multiply(divisor, &remainder, &shift);
        }
#pragma omp critical(remainder_sums)
        remainder_add(divisor, &division->sums[i], &remainder);
    }
}

// What `divide` gives for each divisor, from parts that are divided side by side. NULL if memory is short.
static struct remainder *divide_array(struct verify_context *ctx, const struct divisors *divisors,
                                      int array) {
    struct pass pass = verify_pass(ctx, array);
    struct division division = {divisors, &pass, verify_alloc(ctx, divisors->count, sizeof *division.sums),
                                INT64_MAX};
    while (pass_next(&pass)) {
        verify_spread(ctx, pass.tile.rows, 1, divide_part, &division);
        if (division.unreduced != INT64_MAX)
            verify_refute(ctx, C, "coefficient %" PRId64 " is %" PRIu64 ", which is not below the modulus",
                          pass.tile.row + division.unreduced,
                          load_integer(pass.values.data, pass.values.type, division.unreduced));
    }
    return division.sums;
}

// Turns the remainder of c into that of a·b = c + (x^n ∓ 1)·high.
static void unwrap(struct verify_context *ctx, const struct divisor *divisor, struct remainder *c) {
    struct multiplication product = view_product(ctx);
    if (!verify_is_sound(ctx))
        return;
    struct remainder high;
    divide(divisor, product.b, &product.a, &high);
    struct remainder ring = remainder_of_x_to(divisor, (uint64_t)product.c.rows);
    struct modulus m = divisor->modulus;
    ring.terms[0] = mod_add(ring.terms[0], product.wrap == WRAP_CYCLIC ? m.value - 1 : 1, m);
    remainder_multiply(divisor, &high, &ring);
    remainder_add(divisor, c, &high);
}

static void evaluate(struct verify_context *ctx, uint64_t modulus) {
    const struct divisors *divisors = divisors_for(modulus, array_of(ctx->job, C)->rows, ctx->seed);
    struct remainder *c = divide_array(ctx, divisors, C);
    struct remainder *a = divide_array(ctx, divisors, POLYMUL_A);
    struct remainder *b = divide_array(ctx, divisors, POLYMUL_B);
    for (int i = 0; i < divisors->count && verify_goes_on(ctx); i++) {
        const struct divisor *divisor = &divisors->each[i];
        if (ctx->job->options[POLYMUL_WRAP] != WRAP_NONE)
            unwrap(ctx, divisor, &c[i]);
        struct remainder shift = remainder_of_x_to(divisor, (uint64_t)divisor->degree);
        remainder_multiply(divisor, &c[i], &shift);
        remainder_multiply(divisor, &a[i], &b[i]);
        if (memcmp(a[i].terms, c[i].terms, (size_t)divisor->degree * sizeof *a->terms) != 0)
            verify_refute(ctx, C, "differs from the product at a random point, modulo %" PRIu64,
                          divisor->modulus.value);
    }
    verify_note(ctx, EVALUATED);
}

static void verify_residues(struct verify_context *ctx) {
    uint64_t modulus = verify_integer(ctx, POLYMUL_MODULUS);
    if (modulus < 2 ||
        (dtype_is_signed_integer(ctx->job->inputs[POLYMUL_MODULUS].type) && modulus > INT64_MAX)) {
        verify_refute(ctx, NO_ARRAY, "there is an answer, but the modulus is below 2");
        return;
    }
    if (size_mul(ctx->job->inputs[POLYMUL_A].rows, ctx->job->inputs[POLYMUL_B].rows) >
        MOST_SCHOOLBOOK_PRODUCTS) {
        evaluate(ctx, modulus);
        return;
    }
    struct multiplication product = view_product(ctx);
    if (verify_is_sound(ctx))
        multiply_again(ctx, &product, modulus_make(modulus));
}

static void verify(struct verify_context *ctx) {
    verify_reduced(ctx, POLYMUL_MODULUS, NULL, verify_residues);
    if (ctx->job->variant == VARIANT_INTEGERS)
        ctx->findings = 1U << REDUCED;
}

const struct verifier polymul_verifier = {
    .findings = {[MULTIPLIED] = {PROVED, "c equals the schoolbook product"},
                 [EVALUATED] = {PROBABLE, "c equals the product, by its values at random points"},
                 [REDUCED] = {PROBABLE, "c equals the product modulo random primes"}},
    .verify = verify,
};
