// Benchmark rows of the kind `knapsack`, checked against a plain row or, for large capacities, the plain list
// of all undominated states. A row's `cols` is its capacity.
#include "jobs/common/tools/bench_case.h"
#include "jobs/knapsack/fields.h"
#include "util/draws.h"

#include "jobs/common/tools/tools.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Profiles have weights to a hundredth of the capacity. With TIED, values are nearly the weights, so that few
// stretches of a row can be passed over. Then come Pisinger's classes with numbers to 1000, and a sweep of
// capacities.
enum { PROFILE, TIED_PROFILE, UNCORRELATED, WEAKLY_CORRELATED, STRONGLY_CORRELATED, SWEEP };
enum { LONGEST_PLAIN_ROW = 1000000 };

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
    row.count = max_size(row.count / factor, min_size(row.count, 3));
    row.rows = max_size(row.rows / factor, 200);
    row.cols = max_size(row.cols / factor, 2000);
    return row;
}

static bool has_profile(const struct bench_row *row) {
    return row->variant == PROFILE || row->variant == TIED_PROFILE;
}

static void describe(const struct bench_row *row, struct job_record *record) {
    struct bench_row items = {.count = row->variant == SWEEP ? 1 : row->count, .rows = row->rows};
    struct bench_row capacities = {.count = row->variant == SWEEP ? row->count : 1};
    record->sources[KNAPSACK_WEIGHTS] = record->sources[KNAPSACK_VALUES] = bench_source(&items, DTYPE_I64, 1);
    record->sources[KNAPSACK_CAPACITY] = bench_source(&capacities, DTYPE_I64, 0);
    record->sources[KNAPSACK_CAPACITY].largest = (uint64_t)row->cols;
    record->outputs_given = record->output_named[KNAPSACK_PROFILE] = has_profile(row);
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

static int64_t capacity_of(const struct bench_row *row, int64_t problem) {
    return row->variant == SWEEP ? row->cols * (problem + 1) / row->count : row->cols;
}

static void generate_run(const struct bench_row *row, int input, int64_t first, int64_t count, void *data) {
    for (int64_t i = 0; i < count; i++)
        ((int64_t *)data)[i] = input == KNAPSACK_CAPACITY  ? capacity_of(row, first + i)
                               : input == KNAPSACK_WEIGHTS ? item_at(row, first + i).weight
                                                           : item_at(row, first + i).value;
}

struct staircase {
    struct knapsack_item *steps; // NULL if memory ran out
    int64_t count, room;
};

// `next` is overwritten, and may move.
static struct staircase with_item(struct staircase old, struct knapsack_item item, int64_t capacity,
                                  struct staircase next) {
    if (next.room < 2 * old.count) {
        free(next.steps);
        next = (struct staircase){malloc(4 * (size_t)old.count * sizeof *old.steps), 0, 4 * old.count};
    }
    next.count = 0;
    for (int64_t i = 0, j = 0; next.steps && j < old.count;) {
        struct knapsack_item step = {old.steps[j].weight + item.weight, old.steps[j].value + item.value};
        if (i < old.count && old.steps[i].weight <= step.weight)
            step = old.steps[i++];
        else
            j++;
        if (step.weight > capacity || (next.count > 0 && step.value <= next.steps[next.count - 1].value))
            continue;
        next.count -= next.count > 0 && next.steps[next.count - 1].weight == step.weight;
        next.steps[next.count++] = step;
    }
    return next;
}

// With a step at every capacity.
static struct staircase plain_row(const struct bench_row *row, int64_t first_line) {
    int64_t cells = row->cols + 1;
    int32_t *rows_in_turn = calloc(2 * (size_t)cells, sizeof *rows_in_turn); // these optima are small
    struct staircase all = {rows_in_turn ? calloc((size_t)cells, sizeof *all.steps) : NULL, cells};
    for (int64_t i = 0; i < row->rows && all.steps; i++) {
        const int32_t *restrict old = rows_in_turn + i % 2 * cells;
        int32_t *restrict next = rows_in_turn + (i + 1) % 2 * cells;
        struct knapsack_item item = item_at(row, first_line + i);
        memcpy(next, old, (size_t)min_size(item.weight, cells) * sizeof *next);
        for (int64_t c = item.weight; c < cells; c++) {
            int32_t with = old[c - item.weight] + (int32_t)item.value;
            next[c] = with > old[c] ? with : old[c];
        }
    }
    for (int64_t c = 0; c < cells && all.steps; c++)
        all.steps[c] = (struct knapsack_item){c, rows_in_turn[row->rows % 2 * cells + c]};
    free(rows_in_turn);
    return all;
}

static struct staircase staircase_of(const struct bench_row *row, int64_t first_line) {
    if (row->cols <= LONGEST_PLAIN_ROW && row->variant != TIED_PROFILE)
        return plain_row(row, first_line);
    struct staircase now = {calloc(1, sizeof *now.steps), 1, 1};
    struct staircase spare = {0};
    for (int64_t i = 0; i < row->rows && now.steps && now.count > 0; i++) {
        struct staircase next = with_item(now, item_at(row, first_line + i), row->cols, spare);
        spare = now;
        now = next;
    }
    free(spare.steps);
    return now;
}

static bool is_profile(const int64_t *profile, int64_t capacity, struct staircase staircase) {
    bool right = true;
    for (int64_t c = 0, step = 0; c <= capacity; c++) {
        step += step + 1 < staircase.count && staircase.steps[step + 1].weight == c;
        right &= profile[c] == staircase.steps[step].value;
    }
    return right;
}

static bool is_right(const struct bench_case *bench, int64_t i, struct staircase staircase,
                     const int64_t *profiles) {
    const struct bench_row *row = &bench->row;
    int64_t capacity = capacity_of(row, bench->first + i);
    int64_t value = ((const int64_t *)bench->outputs[KNAPSACK_VALUE].data)[i];
    int64_t weight = ((const int64_t *)bench->outputs[KNAPSACK_WEIGHT].data)[i];
    if (!staircase.steps || staircase.count == 0 || weight < 0 || weight > capacity)
        return false;
    if (has_profile(row)) {
        const int64_t *profile = profiles + i * (capacity + 1);
        return profiles && is_profile(profile, capacity, staircase) && profile[capacity] == value &&
               profile[weight] == value && (weight == 0 || profile[weight - 1] < value);
    }
    // These rows have a step at every capacity.
    bool right = capacity < staircase.count && value == staircase.steps[capacity].value;
    const uint8_t *taken = (const uint8_t *)bench->outputs[KNAPSACK_TAKEN].data + i * row->rows;
    int64_t first_line = row->variant == SWEEP ? 0 : (bench->first + i) * row->rows;
    for (int64_t j = 0; j < row->rows; j++) {
        right &= taken[j] <= 1;
        weight -= taken[j] * item_at(row, first_line + j).weight;
        value -= taken[j] * item_at(row, first_line + j).value;
    }
    return right && weight == 0 && value == 0;
}

static void verify(struct bench_case *bench) {
    const struct bench_row *row = &bench->row;
    bench_case_require_ok(bench);
    const int64_t *profiles = has_profile(row) ? bench_case_whole_output(bench, KNAPSACK_PROFILE).data : NULL;
    struct staircase shared = row->variant == SWEEP ? staircase_of(row, 0) : (struct staircase){0};
    int64_t wrong = INT64_MAX;
#pragma omp parallel for num_threads(bench->backend->threads) reduction(min : wrong)
    for (int64_t i = 0; i < bench->count; i++) {
        struct staircase own =
            row->variant == SWEEP ? (struct staircase){0} : staircase_of(row, (bench->first + i) * row->rows);
        if (!is_right(bench, i, row->variant == SWEEP ? shared : own, profiles))
            wrong = min_size(wrong, bench->first + i);
        free(own.steps);
    }
    free(shared.steps);
    if (wrong != INT64_MAX)
        bench_case_fail(bench, strbuf_format("problem %" PRId64 " is wrong", wrong));
}

const struct bench_table knapsack_bench = {.rows = rows,
                                           .resident_batch_outputs = 1 << KNAPSACK_PROFILE,
                                           .has_host_inputs = true,
                                           .shrink = shrink,
                                           .describe = describe,
                                           .work = work,
                                           .generate_run = generate_run,
                                           .verify = verify};
