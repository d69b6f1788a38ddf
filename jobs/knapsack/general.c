// Knapsacks with counts, real values or limits. Each is restated as a 0/1 knapsack with whole values: an item
// becomes pieces of 1, 2, 4, ... copies, and real values are scaled by a power of two.
#include "core/options.h"
#include "jobs/knapsack/core.h"
#include "jobs/knapsack/fields.h"
#include "jobs/knapsack/optimize.h"

#include <math.h>
#include <omp.h>
#include <string.h>

// Scaled, an optimum is about 2^61 or more, and rounding moves each piece by at most 1. With so many, that
// takes up less than half of the tolerance. The search may use the other half.
enum { MOST_REAL_PIECES = 1000000 };
static const double REAL_GAP = KNAPSACK_REAL_TOLERANCE / 2;

// One problem, as it was given.
struct problem {
    int64_t items, capacity;
    const int64_t *weights;
    const void *values;
    const int64_t *counts; // or NULL
    int64_t count_step;
    bool is_real;
};

// A group's problems, each padded with worthless pieces to `stride`.
struct pieces {
    int64_t stride;
    int64_t *weights, *values, *copies, *items;
    uint8_t *taken;
    int *exponents; // by which real values are scaled
};

static struct problem problem_of(const struct batch *batch, int64_t index) {
    const struct job *job = batch->job;
    return (struct problem){job->inputs[KNAPSACK_WEIGHTS].rows,
                            *(const int64_t *)batch_input(batch, KNAPSACK_CAPACITY, index),
                            batch_input(batch, KNAPSACK_WEIGHTS, index),
                            batch_input(batch, KNAPSACK_VALUES, index),
                            job->inputs[KNAPSACK_COUNTS].present ? batch_input(batch, KNAPSACK_COUNTS, index)
                                                                 : NULL,
                            job->inputs[KNAPSACK_COUNTS].axes,
                            knapsack_is_real(job)};
}

static double real_value(const struct problem *problem, int64_t item) {
    return ((const double *)problem->values)[item];
}

static int64_t whole_value(const struct problem *problem, int64_t item) {
    return ((const int64_t *)problem->values)[item];
}

// As many as could be in an optimal set; -1 if there is no end to them.
static int64_t useful_copies(const struct problem *problem, int64_t item) {
    int64_t count = problem->counts ? problem->counts[item * problem->count_step] : 1;
    int64_t weight = problem->weights[item];
    if (problem->is_real ? !(real_value(problem, item) > 0) : whole_value(problem, item) <= 0)
        return 0;
    if (weight == 0 || (count >= 0 && (int128)count * weight <= problem->capacity))
        return count;
    return problem->capacity / weight;
}

// Weightless items are all taken, and need none. It rejects a problem that cannot be restated.
static int64_t count_pieces(const struct batch *batch, int64_t index) {
    struct problem problem = problem_of(batch, index);
    int64_t pieces = 0;
    for (int64_t item = 0; item < problem.items && statuses_is_open(batch->statuses, index); item++) {
        int64_t copies = useful_copies(&problem, item);
        if (copies < 0)
            statuses_reject_input(batch->statuses, index, KNAPSACK_COUNTS, item * problem.count_step,
                                  strbuf_format("-1 sets no limit on an item that weighs nothing and is "
                                                "worth something, so there is no optimum"));
        else if (!problem.is_real && (int128)copies * whole_value(&problem, item) > INT64_MAX)
            knapsack_reject_overflow(batch, index, "");
        pieces += problem.weights[item] > 0 ? bit_length((uint64_t)copies) : 0;
    }
    if (problem.is_real && pieces > MOST_REAL_PIECES)
        statuses_reject(batch->statuses, index, STATUS_TOO_LARGE,
                        strbuf_format("real values allow 10^6 items, where one with a count takes up as many "
                                      "as the count has bits; scale the values to integers"));
    return statuses_is_open(batch->statuses, index) ? pieces : 0;
}

static struct pieces pieces_of(struct pieces all, int64_t index) {
    int64_t first = index * all.stride;
    return (struct pieces){all.stride,        all.weights + first, all.values + first,   all.copies + first,
                           all.items + first, all.taken + first,   all.exponents + index};
}

static int64_t split_items(const struct problem *problem, struct pieces pieces) {
    int64_t count = 0;
    for (int64_t item = 0; item < problem->items; item++) {
        int64_t left = problem->weights[item] > 0 ? useful_copies(problem, item) : 0;
        for (int bit = 0; left > 0; bit++, count++) {
            int64_t copies = min_size((int64_t)1 << bit, left);
            left -= copies;
            pieces.items[count] = item;
            pieces.copies[count] = copies;
            pieces.weights[count] = copies * problem->weights[item];
            pieces.values[count] = problem->is_real ? 0 : copies * whole_value(problem, item);
        }
    }
    return count;
}

static long double real_worth(const struct problem *problem, struct pieces pieces, int64_t piece) {
    return (long double)pieces.copies[piece] * real_value(problem, pieces.items[piece]);
}

static void round_values(const struct problem *problem, struct pieces pieces, int64_t count) {
    long double scale = ldexpl(1, *pieces.exponents);
    for (int64_t i = 0; i < count; i++)
        pieces.values[i] = max_size(llrintl(real_worth(problem, pieces, i) * scale), 1);
}

// First by the most valuable piece, which fits; then by the linear bound, which is at most twice the optimum.
static void scale_values(const struct problem *problem, struct pieces pieces, int64_t count,
                         struct candidate *scratch) {
    long double most = 0;
    for (int64_t i = 0; i < count; i++)
        most = real_worth(problem, pieces, i) > most ? real_worth(problem, pieces, i) : most;
    *pieces.exponents = 61 - ilogbl(most);
    round_values(problem, pieces, count);
    struct knapsack k =
        knapsack_prepare(pieces.weights, pieces.values, count, problem->capacity, scratch, pieces.taken);
    int128 bound = (k.upper_bound + 1) * k.value_divisor;
    *pieces.exponents -= bit_length((uint64_t)((bound + (bound >> 20)) >> 63)); // with room for rounding
    round_values(problem, pieces, count);
}

static void restate(struct backend *backend, const struct batch *batch, struct pieces all) {
    struct allocation *mark = backend_mark(backend);
    int threads = (int)min_size(batch->count, backend->threads);
    struct candidate *scratch = backend_host_scratch(
        backend, knapsack_is_real(batch->job) ? threads * all.stride : 0, sizeof *scratch);
    int64_t count = backend_failed(backend) ? 0 : batch->count;
#pragma omp parallel for num_threads(threads)
    for (int64_t i = 0; i < count; i++) {
        struct problem problem = problem_of(batch, i);
        int64_t listed = statuses_is_open(batch->statuses, i) ? split_items(&problem, pieces_of(all, i)) : 0;
        if (problem.is_real && listed > 0)
            scale_values(&problem, pieces_of(all, i), listed, scratch + omp_get_thread_num() * all.stride);
    }
    backend_release(backend, mark);
}

struct totals {
    int64_t weight;
    int128 whole;
    long double real;
};

static void take(const struct batch *batch, int64_t index, const struct problem *problem,
                 struct totals *totals, int64_t item, int64_t copies) {
    void *taken = batch_output(batch, KNAPSACK_TAKEN, index);
    if (taken && problem->counts)
        ((int64_t *)taken)[item] += copies;
    else if (taken)
        ((uint8_t *)taken)[item] = (uint8_t)copies;
    totals->weight += copies * problem->weights[item];
    if (problem->is_real)
        totals->real += (long double)copies * real_value(problem, item);
    else
        totals->whole += (int128)copies * whole_value(problem, item);
}

static struct totals take_chosen(const struct batch *batch, int64_t index, struct pieces pieces) {
    struct problem problem = problem_of(batch, index);
    struct totals totals = {0};
    if (batch->job->outputs[KNAPSACK_TAKEN].present)
        memset(batch_output(batch, KNAPSACK_TAKEN, index), 0,
               (size_t)array_bytes(&batch->job->outputs[KNAPSACK_TAKEN]));
    for (int64_t item = 0; item < problem.items; item++)
        if (problem.weights[item] == 0)
            take(batch, index, &problem, &totals, item, useful_copies(&problem, item));
    for (int64_t i = 0; i < pieces.stride; i++)
        if (pieces.taken[i])
            take(batch, index, &problem, &totals, pieces.items[i], pieces.copies[i]);
    return totals;
}

static void store_scalar(const struct batch *batch, int64_t index, int output, const void *number) {
    if (batch->job->outputs[output].present)
        memcpy(batch_output(batch, output, index), number, sizeof(int64_t));
}

// These return whether the set counts as optimal.
static bool write_whole(const struct batch *batch, int64_t index, int128 value, int64_t shortfall) {
    if (value > INT64_MAX || value + shortfall > INT64_MAX)
        knapsack_reject_overflow(batch, index, value > INT64_MAX ? "" : "'s upper bound");
    store_scalar(batch, index, KNAPSACK_VALUE, &(int64_t){(int64_t)value});
    store_scalar(batch, index, KNAPSACK_UPPER_BOUND, &(int64_t){(int64_t)(value + shortfall)});
    return shortfall == 0;
}

static bool write_real(const struct batch *batch, int64_t index, long double value, int64_t shortfall,
                       struct pieces pieces) {
    long double unit = ldexpl(1, -*pieces.exponents);
    int64_t rounded = 0;
    while (rounded < pieces.stride && pieces.copies[rounded] > 0)
        rounded++;
    // The last term covers the rounding of the sum.
    double bound = (double)(value + ((long double)shortfall + rounded) * unit + value * 0x1p-43L);
    if (!isfinite(bound))
        statuses_reject(batch->statuses, index, STATUS_INVALID,
                        strbuf_format("the optimum, or its upper bound, is past the range of float64"));
    store_scalar(batch, index, KNAPSACK_VALUE, &(double){(double)value});
    store_scalar(batch, index, KNAPSACK_UPPER_BOUND, &bound);
    return shortfall * unit <= value * REAL_GAP * (1 + 0x1p-30L);
}

static void write_answer(const struct batch *batch, int64_t index, struct pieces pieces, int64_t shortfall) {
    struct totals totals = take_chosen(batch, index, pieces);
    store_scalar(batch, index, KNAPSACK_WEIGHT, &totals.weight);
    bool is_optimal = knapsack_is_real(batch->job) ? write_real(batch, index, totals.real, shortfall, pieces)
                                                   : write_whole(batch, index, totals.whole, shortfall);
    if (!is_optimal && statuses_is_open(batch->statuses, index))
        statuses_answer(batch->statuses, index, STATUS_FEASIBLE);
}

static void solve_group(struct backend *backend, const struct batch *batch) {
    const struct job *job = batch->job;
    struct pieces all = {1};
    for (int64_t i = 0; i < batch->count; i++)
        all.stride = max_size(all.stride, count_pieces(batch, i));
    int64_t total = size_mul(batch->count, all.stride);
    all.weights = backend_host_alloc(backend, total, sizeof *all.weights);
    all.values = backend_host_alloc(backend, total, sizeof *all.values);
    all.copies = backend_host_alloc(backend, total, sizeof *all.copies);
    all.items = backend_host_scratch(backend, total, sizeof *all.items);
    all.taken = backend_host_scratch(backend, total, sizeof *all.taken);
    all.exponents = backend_host_alloc(backend, batch->count, sizeof *all.exponents);
    struct knapsack_group group = {
        .count = batch->count,
        .items = all.stride,
        .weights = {all.weights, DTYPE_I64, all.stride},
        .values = {all.values, DTYPE_I64, all.stride},
        .capacities = {batch->inputs[KNAPSACK_CAPACITY], DTYPE_I64, job->inputs[KNAPSACK_CAPACITY].batched},
        .taken = all.taken,
        .statuses = batch->statuses,
        .job_count = job->count,
        .copies = job->inputs[KNAPSACK_COUNTS].present ? all.copies : NULL,
        .patience = batch->patience,
        .time_limit = option_real(job->options[KNAPSACK_TIME_LIMIT]),
        .gap = fmax(option_real(job->options[KNAPSACK_GAP]), knapsack_is_real(job) ? REAL_GAP : 0),
        .shortfalls = backend_host_alloc(backend, batch->count, sizeof *group.shortfalls)};
    restate(backend, batch, all);
    knapsack_optimize(backend, &group);
    for (int64_t i = 0; i < batch->count && !backend_failed(backend); i++)
        if (statuses_is_open(batch->statuses, i))
            write_answer(batch, i, pieces_of(all, i), group.shortfalls[i]);
}

void knapsack_write_general(struct backend *backend, const struct batch *batch) {
    batch_run_in_parts(backend, batch, knapsack_group_size(batch->job, batch->count), solve_group);
}
