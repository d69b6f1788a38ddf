#include "core/kernels/poly_plan.h"

#include "core/cutoffs.h"

#include <math.h>

// The largest primes k·2^23 + 1 below 2^30. Their product, 2^177, exceeds 2^28 terms of 2^128.
static const uint32_t transform_primes[POLY_MAX_PRIMES] = {998244353, 897581057, 880803841,
                                                           754974721, 645922817, 595591169};
enum { TRANSFORM_PRIMES_LOG_ROOTS = 23 };

// Coefficients keep this far, as a power of two of the primes' product, from where rounding could go wrong.
enum { MARGIN_BITS = 20 };

static uint32_t to_montgomery(uint64_t x, struct modulus p) {
    return (uint32_t)mod_reduce(x << 32, p);
}

static uint64_t root_of_unity(int log_order, struct modulus p) {
    uint64_t non_square = 2;
    while (mod_pow(non_square, p.value / 2, p) == 1)
        non_square++;
    return mod_pow(non_square, p.value >> log_order, p);
}

static int log_roots_needed(const struct poly_plan *plan) {
    return plan->log_size - plan->log_leaf + plan->is_negacyclic;
}

static struct ntt_prime make_prime(const struct poly_plan *plan, int index) {
    uint32_t value = plan->is_own ? (uint32_t)plan->request.largest_modulus : transform_primes[index];
    struct modulus p = modulus_make(value);
    struct ntt_prime prime = {.q = {value, value, 0 - value, 2 * value}, .one = to_montgomery(1, p)};
    for (int step = 0; step < 4; step++) // Newton's iteration doubles the 3 bits that are right at first
        prime.q.inverse *= 2 - value * prime.q.inverse;

    uint64_t divisor = (uint64_t)1 << (plan->log_size - plan->log_leaf);
    for (int other = 0; other < plan->prime_count; other++)
        divisor = other == index ? divisor : mod_reduce(divisor * transform_primes[other], p);
    uint64_t scale = mod_mul(prime.one, mod_inverse(divisor, p), p);
    for (int which = 0; which < 2; which++)
        scale = poly_is_wide(plan, which, value) ? mod_mul(scale, prime.one, p) : scale;
    prime.scale = ntt_twiddle(plan->is_lazy, to_montgomery(scale, p), prime.q);

    uint64_t root = root_of_unity(log_roots_needed(plan), p);
    uint64_t inverse_root = mod_inverse(root, p);
    for (int bit = log_roots_needed(plan) - 2; bit >= 0; bit--) {
        prime.roots[0][bit] = to_montgomery(root, p);
        prime.roots[1][bit] = to_montgomery(inverse_root, p);
        root = mod_mul(root, root, p);
        inverse_root = mod_mul(inverse_root, inverse_root, p);
    }
    return prime;
}

// The primes' product must exceed the range of the coefficients over the integers.
static int primes_needed(const struct poly_plan *plan) {
    const struct poly_request *request = &plan->request;
    double range = (double)request->b_length * (plan->is_signed ? 2 : 1) * (1 + ldexp(4, -MARGIN_BITS));
    for (int factor = 0; factor < 2; factor++)
        range *= (double)(request->magnitudes[factor] ? request->magnitudes[factor]
                                                      : request->largest_modulus - 1);
    int count = 0;
    for (double product = 1; product <= range; count++)
        product *= transform_primes[count];
    return count;
}

// Returns whether roots of that order are enough.
static bool choose_leaf(struct poly_plan *plan, int log_roots) {
    plan->log_leaf = plan->request.has_short_leaves ? LOG_SHORT_LEAF : LOG_LONG_LEAF;
    if (plan->is_lazy && (log_roots_needed(plan) > log_roots || plan->log_size >= POLY_LONG_LEAVES_LOG))
        plan->log_leaf = LOG_LONG_LEAF;
    return log_roots_needed(plan) <= log_roots;
}

// `own_log_roots` is 0 unless the modulus can be the prime.
static bool choose_primes(struct poly_plan *plan, int own_log_roots) {
    plan->is_signed = plan->is_negacyclic || plan->request.magnitudes[0] || plan->request.magnitudes[1];
    plan->is_lazy = plan->request.largest_modulus >> NTT_LAZY_BITS == 0;
    plan->is_own = choose_leaf(plan, own_log_roots);
    plan->is_lazy |= !plan->is_own;
    plan->prime_count = plan->is_own ? 1 : primes_needed(plan);
    return plan->is_own || choose_leaf(plan, TRANSFORM_PRIMES_LOG_ROOTS);
}

// In terms of the schoolbook product.
static double cost_of(const struct poly_plan *plan) {
    double levels = plan->log_size + POLY_LEAF_LEVELS;
    if (plan->request.has_short_leaves && plan->log_size > POLY_LOG_TILE)
        levels += POLY_OUTER_PASS_LEVELS;
    double transforms = 2 * (double)plan->segments + 1;
    return plan->prime_count * transforms * ldexp(levels, plan->log_size) / POLY_LEVELS_PER_TERM;
}

static struct poly_plan cheapest_shape(struct poly_request request) {
    uint64_t m = request.largest_modulus;
    bool may_be_own = m == request.smallest_modulus && m <= UINT32_MAX && is_prime(m);
    int own_log_roots = may_be_own ? __builtin_ctzll(m - 1) : 0;
    int64_t full_length = size_add(request.a_length - 1, request.b_length);
    struct poly_plan best = {.request = request, .method = POLY_SCHOOLBOOK};
    double least =
        (double)request.a_length * (double)request.b_length + POLY_TERMS_PER_SUM * (double)full_length;
    if (request.b_length > POLY_MOST_TERMS) {
        best.method = POLY_TOO_LONG;
        least = (double)INFINITY;
    }
    for (int log_size = POLY_MIN_LOG; log_size <= NTT_MAX_LOG; log_size++) {
        int64_t size = (int64_t)1 << log_size;
        struct poly_plan plan = {request, POLY_TRANSFORMS, log_size, .segments = 1, .kept = full_length};
        if (request.wrap != WRAP_NONE && size == request.a_length) {
            plan.is_negacyclic = request.wrap == WRAP_NEGACYCLIC;
            plan.kept = size;
        } else if (size < full_length) {
            if (size < 2 * (request.b_length - 1))
                continue;
            plan.overlap = request.b_length - 1;
            plan.segments = ceil_div(full_length, size - plan.overlap);
        }
        if (choose_primes(&plan, own_log_roots) && cost_of(&plan) < least) {
            best = plan;
            least = cost_of(&plan);
        }
        if (size >= full_length)
            break;
    }
    return best;
}

struct poly_plan poly_plan_make(struct poly_request request) {
    struct poly_plan plan = cheapest_shape(request);
    for (int i = 0; i < plan.prime_count; i++)
        plan.primes[i] = make_prime(&plan, i);
    return plan;
}

struct crt_basis crt_basis_of(const struct poly_plan *plan) {
    struct crt_basis basis = {.count = plan->prime_count,
                              .rounding = (uint64_t)1 << (SHARE_BITS - (plan->is_signed ? 1 : MARGIN_BITS))};
    for (int i = 0; i < basis.count; i++) {
        basis.primes[i] = plan->primes[i].q.prime;
        basis.shares[i] = ((uint64_t)1 << SHARE_BITS) / basis.primes[i];
    }
    return basis;
}
