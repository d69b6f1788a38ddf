#include "core/kernels/poly_plan.h"

#include "core/cutoffs.h"

#include <math.h>

const uint32_t transform_primes[POLY_MAX_PRIMES] = {998244353, 897581057, 880803841,
                                                    754974721, 645922817, 595591169};
enum { TRANSFORM_PRIMES_LOG_ROOTS = 23 };

// Coefficients keep this far, as a power of two of the primes' product, from where rounding could go wrong.
enum { MARGIN_BITS = 20 };

uint64_t poly_root_of_unity(int log_order, struct modulus m) {
    const uint64_t last_base = 1000; // half of all numbers will do for a prime
    for (uint64_t base = 2; base < last_base && __builtin_ctzll(m.value - 1) >= log_order;
         base += 1 + base % 2) {
        uint64_t root = mod_pow(mod_reduce(base, m), m.value >> log_order, m);
        uint64_t power = mod_pow(root, (uint64_t)1 << (log_order - 1), m);
        if (power != 1)
            return power == m.value - 1 ? root : 0;
    }
    return 0;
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

// Returns whether roots of that order are enough. A GPU's registers have no room for long leaves of long
// words.
static bool choose_leaf(struct poly_plan *plan, int log_roots) {
    plan->log_leaf = plan->request.has_short_leaves ? LOG_SHORT_LEAF : LOG_LONG_LEAF;
    if (plan->is_lazy && !plan->has_long_words &&
        (poly_log_roots(plan) > log_roots || plan->log_size >= POLY_LONG_LEAVES_LOG))
        plan->log_leaf = LOG_LONG_LEAF;
    return poly_log_roots(plan) <= log_roots;
}

static bool take_own_primes(struct poly_plan *plan, int log_roots) {
    struct poly_request *request = &plan->request;
    plan->is_own = true;
    plan->has_long_words = request->largest_modulus > (uint64_t)1 << 32;
    plan->is_lazy = request->largest_modulus >> (8 * poly_word_bytes(plan) - 2) == 0;
    plan->prime_count = 1;
    plan->primes[0] = request->largest_modulus;
    bool shares_product = request->magnitudes[0] && request->magnitudes[1];
    bool shares_tiles =
        request->has_short_leaves && plan->log_size < POLY_LOG_TILE; // which have one prime each
    request->magnitudes[0] = request->magnitudes[1] = 0;
    return choose_leaf(plan, log_roots) && (request->smallest_modulus == request->largest_modulus ||
                                            (plan->has_long_words && !shares_product && !shares_tiles));
}

static bool take_transform_primes(struct poly_plan *plan) {
    plan->is_signed = plan->is_negacyclic || plan->request.magnitudes[0] || plan->request.magnitudes[1];
    plan->is_lazy = true;
    plan->prime_count = primes_needed(plan);
    for (int i = 0; i < plan->prime_count; i++)
        plan->primes[i] = transform_primes[i];
    return choose_leaf(plan, TRANSFORM_PRIMES_LOG_ROOTS);
}

// Of a problem, in terms of the schoolbook product.
static double cost_of(const struct poly_plan *plan) {
    const struct poly_request *request = &plan->request;
    double levels = plan->log_size + POLY_LEAF_LEVELS;
    if (request->has_short_leaves && plan->log_size > POLY_LOG_TILE)
        levels += POLY_OUTER_PASS_LEVELS;
    double transforms =
        (2 * (double)plan->segments + 1) * (plan->has_long_words ? POLY_LONG_WORD_COST : plan->prime_count);
    transforms *= plan->has_long_words && !plan->is_lazy ? POLY_EAGER_COST : 1;
    double cost = transforms * ldexp(levels, plan->log_size) / POLY_LEVELS_PER_TERM;
    if (plan->is_own && request->smallest_modulus < request->largest_modulus)
        cost += (request->has_short_leaves ? GPU_POLY_TERMS_PER_PRIME : CPU_POLY_TERMS_PER_PRIME) *
                (double)request->distinct_count / (double)request->count;
    return cost;
}

// The moduli are taken to have roots of order 2^own_log_roots.
static struct poly_plan cheapest_plan(struct poly_request request, int own_log_roots) {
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
        struct poly_plan shape = {request, POLY_TRANSFORMS, log_size, .segments = 1, .kept = full_length};
        if (request.wrap != WRAP_NONE && size == request.a_length) {
            shape.is_negacyclic = request.wrap == WRAP_NEGACYCLIC;
            shape.kept = size;
        } else if (size < full_length) {
            if (size < 2 * (request.b_length - 1))
                continue;
            shape.overlap = request.b_length - 1;
            shape.segments = ceil_div(full_length, size - shape.overlap);
        }
        for (int turn = 0; turn < 2; turn++) {
            struct poly_plan plan = shape;
            if ((turn == 0 ? take_own_primes(&plan, own_log_roots) : take_transform_primes(&plan)) &&
                cost_of(&plan) < least) {
                best = plan;
                least = cost_of(&plan);
            }
        }
        if (size >= full_length)
            break;
    }
    return best;
}

struct poly_plan poly_plan_make(struct poly_request request) {
    uint64_t low_bits = request.distinct ? 0 : 1;
    for (int64_t i = 0; request.distinct && i < request.distinct_count; i++)
        low_bits |= request.distinct[i].value - 1;
    struct poly_plan plan = cheapest_plan(request, __builtin_ctzll(low_bits));
    for (int64_t i = 0; request.distinct && plan.is_own && i < request.distinct_count; i++)
        if (!poly_root_of_unity(poly_log_roots(&plan), request.distinct[i]))
            return cheapest_plan(request, 0);
    return plan;
}

struct crt_basis crt_basis_of(const struct poly_plan *plan) {
    struct crt_basis basis = {.count = plan->has_long_words ? 0 : plan->prime_count,
                              .rounding = (uint64_t)1 << (SHARE_BITS - (plan->is_signed ? 1 : MARGIN_BITS))};
    for (int i = 0; i < basis.count; i++) {
        basis.primes[i] = (uint32_t)plan->primes[i];
        basis.shares[i] = ((uint64_t)1 << SHARE_BITS) / basis.primes[i];
    }
    return basis;
}
