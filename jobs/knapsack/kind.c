// The kind `knapsack`: exact 0/1 knapsacks.
#include "jobs/batch.h"
#include "jobs/knapsack/optimize.h"
#include "jobs/shapes.h"

#include <inttypes.h>

enum { WEIGHTS, VALUES, CAPACITY };
enum { VALUE, WEIGHT, TAKEN, PROFILE, TABLE };
enum { LARGEST_CAPACITY };

static bool validate(struct job_record *record) {
    struct job *job = &record->job;
    for (int input = WEIGHTS; input <= CAPACITY; input++)
        if (!shape_input(record, input, input == CAPACITY ? 0 : 1, DTYPE_I64))
            return false;
    int64_t items = job->inputs[WEIGHTS].rows;
    if (job->inputs[VALUES].rows != items)
        return job_error(record, "values", "has %s, but weights has %" PRId64 "; they must be equal",
                         phrase_count(job->inputs[VALUES].rows, "item").text, items);
    job->derived[LARGEST_CAPACITY] = (int64_t)record->sources[CAPACITY].largest;
    int64_t cells = size_add(job->derived[LARGEST_CAPACITY], 1);
    shape_scalar_output(job, VALUE, DTYPE_I64);
    shape_scalar_output(job, WEIGHT, DTYPE_I64);
    if (output_is_wanted(record, TAKEN, true))
        shape_vector_output(job, TAKEN, DTYPE_U8, items);
    if (output_is_wanted(record, PROFILE, false))
        shape_vector_output(job, PROFILE, DTYPE_I64, cells);
    if (output_is_wanted(record, TABLE, false))
        shape_matrix_output(job, TABLE, DTYPE_I64, size_add(items, 1), cells);
    return true;
}

static double cost(const struct job *job) {
    const double typical_states = 1e6; // past this, the search decides the time, not the capacity
    return (double)job->inputs[WEIGHTS].rows *
           (200 + fmin((double)job->derived[LARGEST_CAPACITY], typical_states));
}

static void reject_negatives(const struct batch *batch, int input, const char *noun) {
    for (int64_t problem = 0; problem < batch->count; problem++) {
        const int64_t *numbers = batch_input(batch, input, problem);
        for (int64_t i = 0; i < batch->job->inputs[input].rows && verdicts_is_open(batch->verdicts, problem);
             i++)
            if (numbers[i] < 0)
                verdicts_reject_input(batch->verdicts, problem, input, i,
                                      phrase_format("%" PRId64
                                                    " is negative; knapsack needs %s of at least 0",
                                                    numbers[i], noun));
    }
}

static void reject_overflow(const struct batch *batch, int64_t problem, const char *where) {
    verdicts_reject(batch->verdicts, problem, STATUS_INVALID,
                    phrase_format("the optimum%s is 2^63 or more; results must fit int64", where));
}

static void write_totals(const struct batch *batch, int64_t problem, const uint8_t *taken) {
    const int64_t *weights = batch_input(batch, WEIGHTS, problem);
    const int64_t *values = batch_input(batch, VALUES, problem);
    int128 value = 0;
    int64_t weight = 0;
    for (int64_t i = 0; i < batch->job->inputs[WEIGHTS].rows; i++) {
        value += taken[i] ? values[i] : 0;
        weight += taken[i] ? weights[i] : 0;
    }
    if (value > INT64_MAX)
        reject_overflow(batch, problem, "");
    *(int64_t *)batch_output(batch, VALUE, problem) = (int64_t)value;
    *(int64_t *)batch_output(batch, WEIGHT, problem) = weight;
}

static struct operand host_operand(const struct batch *batch, int input, int64_t first) {
    const struct job_array *array = &batch->job->inputs[input];
    return (struct operand){batch_input(batch, input, first), DTYPE_I64, array->batched ? array->rows : 0};
}

static void find_optima(struct backend *backend, const struct batch *batch, int64_t first, int64_t count) {
    struct verdicts verdicts = verdicts_slice(batch->verdicts, first, count);
    struct knapsack_group group = {.count = count,
                                   .items = batch->job->inputs[WEIGHTS].rows,
                                   .weights = host_operand(batch, WEIGHTS, first),
                                   .values = host_operand(batch, VALUES, first),
                                   .capacities = host_operand(batch, CAPACITY, first),
                                   .taken = batch_output(batch, TAKEN, first),
                                   .verdicts = &verdicts};
    if (!group.taken)
        group.taken = backend_host_alloc(backend, count, group.items);
    knapsack_optimize(backend, &group);
    for (int64_t i = 0; i < count && !backend_failed(backend); i++)
        if (verdicts_is_open(&verdicts, i))
            write_totals(batch, first + i, group.taken + i * group.items);
}

// Profiles and tables take every item, in the order given.
static void fill_rows(struct backend *backend, const struct batch *batch, int64_t first, int64_t count) {
    const struct job *job = batch->job;
    int64_t n = job->inputs[WEIGHTS].rows;
    struct knapsack_instance *instances = backend_host_alloc(backend, count, sizeof *instances);
    struct knapsack_item *items = backend_host_alloc(backend, count * n, sizeof *items);
    uint64_t *optima = backend_host_alloc(backend, count, sizeof *optima);
    if (backend_failed(backend))
        return;
    struct knapsack_call call = {.count = count, .instances = instances, .narrow = true};
    for (int64_t i = 0; i < count; i++) {
        const int64_t *weights = batch_input(batch, WEIGHTS, first + i);
        const int64_t *values = batch_input(batch, VALUES, first + i);
        instances[i] = (struct knapsack_instance){
            .first_item = i * n, .items = n, .capacity = job->derived[LARGEST_CAPACITY]};
        for (int64_t j = 0; j < n; j++)
            items[i * n + j] = (struct knapsack_item){max_size(weights[j], 0), max_size(values[j], 0)};
        call.narrow &= knapsack_is_narrow(items + i * n, n);
    }
    int64_t profile_bytes = count * array_bytes(&job->outputs[PROFILE]);
    int64_t table_bytes = count * array_bytes(&job->outputs[TABLE]);
    call.items = backend_input(backend, items, count * n * (int64_t)sizeof *items);
    call.optimum = backend_output(backend, optima, count * 8);
    call.profile = backend_output(backend, batch_output(batch, PROFILE, first), profile_bytes);
    call.table = backend_output(backend, batch_output(batch, TABLE, first), table_bytes);
    backend->ops->knapsack_rows(backend, &call);
    backend_fetch(backend, optima, call.optimum, count * 8);
    backend_fetch(backend, batch_output(batch, PROFILE, first), call.profile, profile_bytes);
    backend_fetch(backend, batch_output(batch, TABLE, first), call.table, table_bytes);
    for (int64_t i = 0; i < count; i++)
        if (optima[i] == KNAPSACK_OVERFLOW)
            reject_overflow(batch, first + i, " at the job's largest capacity");
}

static void run_batch(struct backend *backend, const struct batch *batch) {
    reject_negatives(batch, CAPACITY, "a capacity");
    reject_negatives(batch, WEIGHTS, "weights");
    // Shared items take no room in the chunk, but each problem sorts a copy.
    int64_t group = max_size(1, CHUNK_BYTES / (int64_t)sizeof(struct knapsack_item) /
                                    (batch->job->inputs[WEIGHTS].rows + 8));
    for (int64_t first = 0; first < batch->count; first += group) {
        struct allocation *mark = backend_mark(backend);
        int64_t count = min_size(group, batch->count - first);
        find_optima(backend, batch, first, count);
        if (batch->outputs[PROFILE] || batch->outputs[TABLE])
            fill_rows(backend, batch, first, count);
        backend_release(backend, mark);
    }
}

const struct kind knapsack_kind = {
    .schema = {.kind = "knapsack",
               .inputs = {[WEIGHTS] = {"weights", "w sizes"},
                          [VALUES] = {"values", "v profit profits"},
                          [CAPACITY] = {"capacity", "cap capacities c", .parameter = true,
                                        .parameter_limit = INT64_MAX}},
               .outputs = {[VALUE] = {"value"},
                           [WEIGHT] = {"weight"},
                           [TAKEN] = {"taken"},
                           [PROFILE] = {"profile"},
                           [TABLE] = {"table"}}},
    .validate = validate,
    .cost = cost,
    .run_batch = run_batch,
};
