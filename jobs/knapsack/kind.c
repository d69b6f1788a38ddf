// The kind `knapsack`: exact 0/1 knapsacks.
#include "jobs/common/shapes.h"
#include "jobs/knapsack/fields.h"

#include <inttypes.h>

static bool validate(struct job_record *record) {
    struct job *job = &record->job;
    bool valid = true;
    for (int input = KNAPSACK_WEIGHTS; input <= KNAPSACK_CAPACITY; input++)
        valid &= shape_input(record, input, input == KNAPSACK_CAPACITY ? 0 : 1, DTYPE_I64);
    int64_t items = job->inputs[KNAPSACK_WEIGHTS].rows;
    if (shapes_are_known(job, KNAPSACK_WEIGHTS, KNAPSACK_VALUES) &&
        job->inputs[KNAPSACK_VALUES].rows != items)
        return job_error(record, "values", "has %s, but weights has %" PRId64 "; they must be equal",
                         strbuf_count(job->inputs[KNAPSACK_VALUES].rows, "item").text, items);
    job->derived[LARGEST_CAPACITY] = (int64_t)record->sources[KNAPSACK_CAPACITY].largest;
    int64_t cells = size_add(job->derived[LARGEST_CAPACITY], 1);
    shape_scalar_output(job, KNAPSACK_VALUE, DTYPE_I64);
    shape_scalar_output(job, KNAPSACK_WEIGHT, DTYPE_I64);
    if (output_is_wanted(record, KNAPSACK_TAKEN, true))
        shape_vector_output(job, KNAPSACK_TAKEN, DTYPE_U8, items);
    if (output_is_wanted(record, KNAPSACK_PROFILE, false))
        shape_vector_output(job, KNAPSACK_PROFILE, DTYPE_I64, cells);
    if (output_is_wanted(record, KNAPSACK_TABLE, false))
        shape_matrix_output(job, KNAPSACK_TABLE, DTYPE_I64, size_add(items, 1), cells);
    return valid;
}

static double cost(const struct job *job) {
    const double typical_states = 1e6; // past this, the search decides the time, not the capacity
    double cells = (double)job->derived[LARGEST_CAPACITY] / (knapsack_is_sweep(job) ? (double)job->count : 1);
    return (double)job->inputs[KNAPSACK_WEIGHTS].rows * (200 + fmin(cells, typical_states));
}

// Dense rows take a known time, and a sweep's chunk has a cost that does not shrink with it.
static bool is_unpredictable(const struct job *job) {
    return !knapsack_is_sweep(job) && !job->outputs[KNAPSACK_PROFILE].present &&
           !job->outputs[KNAPSACK_TABLE].present;
}

static int64_t job_cache_bytes(const struct job *job, bool on_gpu) {
    (void)on_gpu;
    return knapsack_is_sweep(job)
               ? size_add(array_bytes(&job->outputs[KNAPSACK_PROFILE]), knapsack_kept_bit_bytes(job))
               : 0;
}

static bool has_negatives(struct backend *backend, const struct batch *batch, int input) {
    const struct job_array *array = &batch->job->inputs[input];
    const int64_t *numbers = batch->inputs[input];
    int64_t count = array->rows * (array->batched ? batch->count : 1);
    int64_t signs = 0;
    int64_t step = UNPOLLED_BYTES / sizeof *numbers;
    for (int64_t first = 0; first < count && backend_goes_on(backend, 0, first); first += step) {
        int64_t end = min_size(first + step, count);
#pragma omp parallel for num_threads(backend->threads) if (end > CPU_THREADED_OPERATIONS) reduction(| : signs)
        for (int64_t i = first; i < end; i++)
            signs |= numbers[i];
    }
    return signs < 0;
}

static void screen(const struct job *job, struct stretch stretch, struct statuses *statuses,
                   int64_t problem) {
    (void)job;
    if (stretch.input == KNAPSACK_VALUES)
        return;
    const int64_t *numbers = stretch.values;
    for (int64_t i = 0; i < stretch.elements.count && statuses_is_open(statuses, problem); i++)
        if (numbers[i] < 0)
            statuses_reject_input(
                statuses, problem, stretch.input, stretch.elements.first + i,
                strbuf_format("%" PRId64 " is negative; knapsack needs %s of at least 0", numbers[i],
                              stretch.input == KNAPSACK_WEIGHTS ? "weights" : "a capacity"));
}

static void reject_negatives(struct backend *backend, const struct batch *batch, int input) {
    if (!has_negatives(backend, batch, input))
        return;
    struct range all = {0, batch->job->inputs[input].rows};
    for (int64_t problem = 0; problem < batch->count && backend_goes_on(backend, problem, 16 * all.count);
         problem++)
        screen(batch->job, (struct stretch){input, batch_input(batch, input, problem), all}, batch->statuses,
               problem);
}

static void run_batch(struct backend *backend, const struct batch *batch) {
    reject_negatives(backend, batch, KNAPSACK_CAPACITY);
    reject_negatives(backend, batch, KNAPSACK_WEIGHTS);
    struct knapsack_rows profiles = knapsack_start_rows(backend, batch, KNAPSACK_PROFILE);
    struct knapsack_rows tables = knapsack_start_rows(backend, batch, KNAPSACK_TABLE);
    if (profiles.cells && !batch->outputs[KNAPSACK_TAKEN])
        knapsack_read_off_optima(backend, batch, profiles);
    else
        knapsack_write_optima(backend, batch);
    knapsack_finish_rows(backend, batch, profiles);
    knapsack_finish_rows(backend, batch, tables);
}

static bool writes_on_backend(const struct job *job, int output) {
    (void)job;
    return output == KNAPSACK_PROFILE || output == KNAPSACK_TABLE;
}

const struct kind knapsack_kind = {
    .schema =
        {.kind = "knapsack",
         .inputs = {[KNAPSACK_WEIGHTS] = {"weights", "w sizes"},
                    [KNAPSACK_VALUES] = {"values", "v profit profits"},
                    [KNAPSACK_CAPACITY] = {"capacity", "cap capacities c", .parameter = true,
                                           .parameter_limit = INT64_MAX}},
         .outputs = {[KNAPSACK_VALUE] = {"value"},
                     [KNAPSACK_WEIGHT] = {"weight"},
                     [KNAPSACK_TAKEN] = {"taken"},
                     [KNAPSACK_PROFILE] = {"profile"},
                     [KNAPSACK_TABLE] = {"table"}},
         .foreign_keywords =
             "unbounded bounded bounds counts copies quantities multiplicity max_count max_counts fractional "
             "integrality a_ub b_ub a_eq b_eq num_bins bin_capacities minimize maximize=0 sense=min|minimize "
             "objective=min|minimize type=unbounded|bounded|fractional variant=unbounded|bounded|fractional "
             "time_limit time_limit_seconds max_time max_time_in_seconds timeout node_limit gap mip_gap "
             "mip_rel_gap relative_gap_limit absolute_gap_limit"},
    .validate = validate,
    .cost = cost,
    .is_unpredictable = is_unpredictable,
    .run_batch = run_batch,
    .writes_on_backend = writes_on_backend,
    .job_cache_bytes = job_cache_bytes,
    .works_on_host_inputs = true,
    .memory = knapsack_memory,
    .screen = screen,
};
