// Benchmark rows of the kind `knapsack`. A row's `rows` are its items, and `cols` its capacity. A search's
// time depends on the very instance, so these items must never change, or times could not be compared.
#include "jobs/common/tools/bench_table.h"
#include "jobs/knapsack/fields.h"
#include "jobs/knapsack/tools/plain_optimum.h"
#include "util/draws.h"

// Profiles have weights to a hundredth of the capacity. With TIED, values are nearly the weights, so that few
// stretches of a row can be passed over. Then come Pisinger's classes with numbers to 1000, and a sweep of
// capacities.
enum { PROFILE, TIED_PROFILE, UNCORRELATED, WEAKLY_CORRELATED, STRONGLY_CORRELATED, SWEEP };

static const struct bench_row rows[] = {
    {"profile-1320x32767", LIST_GPU, 1320, 1000, 32767, DTYPE_I64, PROFILE},
    {"profile-1e8", LIST_GPU, 1, 1000, 100000000, DTYPE_I64, PROFILE},
    {"profile-1e8-tied", LIST_GPU, 1, 1000, 100000000, DTYPE_I64, TIED_PROFILE},
    {"profile-64x32767", LIST_CPU, 64, 1000, 32767, DTYPE_I64, PROFILE},
    {"profile-1e6-tied", LIST_CPU, 1, 1000, 1000000, DTYPE_I64, TIED_PROFILE},
    {"knapsack-uncorrelated", LIST_BOTH, 1, 10000, 49877, DTYPE_I64, UNCORRELATED},
    {"knapsack-weak", LIST_BOTH, 1, 10000, 49877, DTYPE_I64, WEAKLY_CORRELATED},
    {"knapsack-strong", LIST_BOTH, 1, 10000, 49519, DTYPE_I64, STRONGLY_CORRELATED},
    {"knapsack-sweep", LIST_BOTH, 10000, 1000, 250000, DTYPE_I64, SWEEP},
    {0}};

static struct bench_row shrink(struct bench_row row, int64_t factor) {
    row.rows = max_size(row.rows / factor, 200);
    row.cols = max_size(row.cols / factor, 2000);
    return row;
}

static bool has_profile(const struct bench_row *row) {
    return row->variant == PROFILE || row->variant == TIED_PROFILE;
}

static struct bench_work work(const struct bench_row *row, bool on_gpu) {
    (void)on_gpu;
    return (struct bench_work){has_profile(row) ? (double)row->rows * (double)row->cols : (double)row->rows,
                               .unit = has_profile(row) ? "cell" : "item"};
}

static struct knapsack_item item_at(const struct bench_row *row, int64_t line) {
    int64_t range = has_profile(row) ? row->cols / 100 : 1000;
    int64_t grain = row->variant == TIED_PROFILE ? range / 2000 + 1 : 1; // keeps the check's list short
    int64_t weight = (1 + draw_index(1, line, range / grain)) * grain;
    const int64_t values[] = {[PROFILE] = 1 + draw_index(2, line, 1000000),
                              [TIED_PROFILE] = weight + draw_index(2, line, grain / 8 + 2),
                              [UNCORRELATED] = 1 + draw_index(2, line, range),
                              [WEAKLY_CORRELATED] = max_size(weight + draw_index(2, line, 201) - 100, 1),
                              [STRONGLY_CORRELATED] = weight + 100,
                              [SWEEP] = weight + 100};
    return (struct knapsack_item){weight, values[row->variant]};
}

static void fill_items(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    const struct bench_row *row = &bench_problems_of(instance)->row;
    for (int64_t i = 0; i < count; i++) {
        struct knapsack_item item = item_at(row, instance->problem * row->rows + first + i);
        ((int64_t *)values)[i] = instance->input == KNAPSACK_WEIGHTS ? item.weight : item.value;
    }
}

static void fill_swept_capacity(const struct gen_instance *instance, int64_t first, int64_t count,
                                void *values) {
    (void)first;
    (void)count;
    const struct bench_row *row = &bench_problems_of(instance)->row;
    *(int64_t *)values = row->cols * (instance->problem + 1) / row->count;
}

// One plain row has the optima of a whole sweep, where the verifier would search for each.
static void fill_swept_optimum(const struct gen_instance *instance, int64_t first, int64_t count,
                               void *values) {
    const struct bench_row *row = &bench_problems_of(instance)->row;
    uint64_t *optima = instance->scratch;
    bool is_new = optima[row->cols] == 0;
    for (int64_t i = 0; is_new && i < row->rows; i++)
        plain_row_add(optima, row->cols + 1, item_at(row, i).weight, item_at(row, i).value);
    int64_t capacity;
    fill_swept_capacity(instance, first, count, &capacity);
    *(uint64_t *)values = optima[capacity];
}

static bool describe(const struct bench_row *row, struct bench_problems *problems) {
    struct gen_spec *spec = &problems->spec;
    spec->arrays[KNAPSACK_WEIGHTS] = spec->arrays[KNAPSACK_VALUES] =
        (struct array_spec){fill_items, DTYPE_I64, {1, {row->rows}}};
    spec->record.outputs_given = spec->record.output_named[KNAPSACK_PROFILE] = has_profile(row);
    problems->parameter = (uint64_t)row->cols;
    problems->recomputes = true;
    if (row->variant == SWEEP) {
        problems->spec.is_shared[KNAPSACK_WEIGHTS] = problems->spec.is_shared[KNAPSACK_VALUES] = true;
        spec->arrays[KNAPSACK_CAPACITY] = (struct array_spec){fill_swept_capacity, DTYPE_I64};
        problems->known[KNAPSACK_VALUE] =
            (struct array_spec){fill_swept_optimum, DTYPE_I64, .scratch_bytes = (row->cols + 1) * 8};
    }
    return true;
}

const struct bench_table knapsack_bench = {rows, describe, work, shrink};
