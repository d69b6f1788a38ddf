// Verifying knapsacks with counts, real values or limits. A long double holds any int64 or float64 exactly.
#include "core/options.h"
#include "jobs/knapsack/tools/verify.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

struct claim {
    struct verify_context *ctx;
    int64_t items, capacity;
    const int64_t *weights, *counts;
    const void *values;
    bool is_real;
    long double value;
    long double slack; // relative, for real values
};

static long double number_of(const struct claim *claim, int array) {
    return claim->is_real ? (long double)verify_real(claim->ctx, array)
                          : (int64_t)verify_integer(claim->ctx, array);
}

static long double value_of(const struct claim *claim, int64_t item) {
    return claim->is_real ? (long double)((const double *)claim->values)[item]
                          : ((const int64_t *)claim->values)[item];
}

// The most copies that may be taken.
static int64_t limit_of(const struct claim *claim, int64_t item) {
    bool is_listed = claim->ctx->job->inputs[KNAPSACK_COUNTS].axes > 0;
    int64_t count = claim->counts ? claim->counts[is_listed ? item : 0] : 1;
    int64_t weight = claim->weights[item];
    if (count < -1 || (count == -1 && weight == 0 && value_of(claim, item) > 0))
        verify_refute(claim->ctx, NO_ARRAY, "there is an answer, but count %" PRId64 " is %" PRId64, item,
                      count);
    if (value_of(claim, item) <= 0)
        return 0;
    return min_size(count < 0 ? INT64_MAX : count, weight > 0 ? claim->capacity / weight : INT64_MAX);
}

static void check_set(const struct claim *claim) {
    struct verify_context *ctx = claim->ctx;
    struct matrix taken = verify_view_all(ctx, TAKEN);
    long double value = 0;
    long double weight = 0;
    for (int64_t i = 0; i < claim->items && verify_is_sound(ctx); i++) {
        int64_t copies = claim->counts ? ((const int64_t *)taken.data)[i] : ((const uint8_t *)taken.data)[i];
        if (copies < 0 || copies > limit_of(claim, i))
            verify_refute(ctx, TAKEN, "entry %" PRId64 " is %" PRId64 "; it must be from 0 to %" PRId64, i,
                          copies, limit_of(claim, i));
        value += copies * value_of(claim, i);
        weight += (long double)copies * claim->weights[i];
    }
    if (!(fabsl(value - claim->value) <= value * claim->slack / 8))
        verify_refute(ctx, VALUE, "is %.19Lg, but the items taken are worth %.19Lg", claim->value, value);
    int64_t claimed = (int64_t)verify_integer(ctx, WEIGHT);
    if (weight != claimed)
        verify_refute(ctx, WEIGHT, "is %" PRId64 ", but the items taken weigh %.0Lf", claimed, weight);
    verify_note(ctx, SET_ADDS_UP);
}

// As a 0/1 knapsack, by halving each count again and again. Values are rounded down, so a set that the search
// finds is worth at least what it seems.
static struct item_list halve_counts(const struct claim *claim, long double scale, long double *weightless) {
    struct item_list list = {.capacity = claim->capacity};
    for (int64_t i = 0; i < claim->items; i++)
        list.count += claim->weights[i] > 0 ? bit_length((uint64_t)limit_of(claim, i)) : 0;
    int64_t *weights = verify_alloc(claim->ctx, list.count, sizeof *weights);
    int64_t *values = verify_alloc(claim->ctx, list.count, sizeof *values);
    for (int64_t i = 0, next = 0; i < claim->items && verify_is_sound(claim->ctx); i++) {
        int64_t left = limit_of(claim, i);
        *weightless += claim->weights[i] == 0 ? left * value_of(claim, i) * scale : 0;
        for (; claim->weights[i] > 0 && left > 0; left /= 2, next++) {
            int64_t copies = left - left / 2;
            weights[next] = copies * claim->weights[i];
            values[next] = (int64_t)fminl(fmaxl(copies * value_of(claim, i) * scale, 1), INT64_MAX);
        }
    }
    list.weights = weights;
    list.values = values;
    return list;
}

// Returns whether it is proved that no set is worth more.
static bool check_ceiling(const struct claim *claim, int array, long double ceiling) {
    struct verify_context *ctx = claim->ctx;
    long double scale = claim->is_real ? ldexpl(1, ceiling > 0 ? 61 - ilogbl(ceiling) : DBL_MAX_EXP + 64) : 1;
    long double weightless = 0;
    struct item_list list = halve_counts(claim, scale, &weightless);
    if (!verify_is_sound(ctx))
        return false;
    // Pieces that round to nothing count as 1.
    int128 most = (int128)fmaxl(ceiling * scale - weightless, -0x1p62L) +
                  (claim->is_real && ceiling > 0 ? list.count : 0);
    struct optimum best =
        optimum_from(ctx, &list, most + 1, FREE_STEPS_PER_ITEM * (double)list.count + ctx->allowance);
    if (best.value > most)
        verify_refute(ctx, array, "is %.19Lg, but a set worth %.19Lg or more fits", number_of(claim, array),
                      ((long double)best.value + weightless) / scale);
    return best.outcome != OPTIMUM_UNKNOWN;
}

static void check_bound(const struct claim *claim) {
    struct verify_context *ctx = claim->ctx;
    long double bound = number_of(claim, UPPER_BOUND);
    bool is_optimal = ctx->status == STATUS_OK;
    long double gap = is_optimal ? 0 : option_real(ctx->job->options[KNAPSACK_GAP]);
    bool may_stop_anywhere = !is_optimal && ctx->job->options[KNAPSACK_TIME_LIMIT] != 0;
    if (!isfinite(bound) || bound < claim->value || (bound == claim->value && !is_optimal) ||
        (!may_stop_anywhere && bound - claim->value > claim->value * (gap + 2 * claim->slack)))
        verify_refute(ctx, UPPER_BOUND, "is %.19Lg, which does not suit the value %.19Lg under the status %s",
                      bound, claim->value, status_name(ctx->status));
    if (!is_optimal && verify_is_sound(ctx))
        verify_note(ctx, check_ceiling(claim, UPPER_BOUND, bound) ? BOUND_HOLDS : BOUND_UNPROVED);
}

void knapsack_verify_general(struct verify_context *ctx) {
    const struct job *job = ctx->job;
    struct claim claim = {ctx,
                          job->inputs[KNAPSACK_WEIGHTS].rows,
                          (int64_t)verify_integer(ctx, KNAPSACK_CAPACITY),
                          verify_view_all(ctx, KNAPSACK_WEIGHTS).data,
                          job->inputs[KNAPSACK_COUNTS].present ? verify_view_all(ctx, KNAPSACK_COUNTS).data
                                                               : NULL,
                          verify_view_all(ctx, KNAPSACK_VALUES).data,
                          knapsack_is_real(job),
                          .slack = knapsack_is_real(job) ? KNAPSACK_REAL_TOLERANCE : 0};
    claim.value = number_of(&claim, VALUE);
    if (!(claim.value >= 0 && isfinite(claim.value)))
        verify_refute(ctx, VALUE, "is %Lg; it must be finite and at least 0", claim.value);
    if (job->outputs[KNAPSACK_TAKEN].present)
        check_set(&claim);
    else
        verify_note(ctx, SET_UNSEEN);
    if (job->outputs[KNAPSACK_UPPER_BOUND].present && verify_is_sound(ctx))
        check_bound(&claim);
    if (ctx->status == STATUS_OK && verify_is_sound(ctx))
        verify_note(ctx, check_ceiling(&claim, VALUE, claim.value * (1 + claim.slack)) ? OPTIMAL
                                                                                       : OPTIMALITY_UNPROVED);
}
