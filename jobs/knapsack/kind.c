// The kind `knapsack`: exact 0/1, bounded and unbounded knapsacks.
#include "core/options.h"
#include "jobs/common/shapes.h"
#include "jobs/knapsack/fields.h"

#include <inttypes.h>

static bool has_length_of_weights(const struct job_record *record, int input) {
    const struct job *job = &record->job;
    int64_t items = job->inputs[KNAPSACK_WEIGHTS].rows;
    return !shapes_are_known(job, KNAPSACK_WEIGHTS, input) || job->inputs[input].axes == 0 ||
           job->inputs[input].rows == items ||
           job_error(record, record->schema->inputs[input].name,
                     "has %s, but weights has %" PRId64 "; they must be equal",
                     strbuf_count(job->inputs[input].rows, "item").text, items);
}

static bool shape_inputs(struct job_record *record) {
    const struct source *counts = &record->sources[KNAPSACK_COUNTS];
    bool is_real = record->sources[KNAPSACK_VALUES].magnitudes.has_fractions;
    bool valid = shape_input(record, KNAPSACK_WEIGHTS, 1, DTYPE_I64);
    valid &= shape_input(record, KNAPSACK_VALUES, 1, is_real ? DTYPE_F64 : DTYPE_I64);
    valid &= shape_input(record, KNAPSACK_CAPACITY, 0, DTYPE_I64);
    if (counts->present)
        valid &= shape_input(record, KNAPSACK_COUNTS, counts->axes > 0, DTYPE_I64);
    valid &= has_length_of_weights(record, KNAPSACK_VALUES);
    return has_length_of_weights(record, KNAPSACK_COUNTS) && valid;
}

static bool has_valid_limits(const struct job_record *record) {
    double seconds = option_real(record->job.options[KNAPSACK_TIME_LIMIT]);
    double gap = option_real(record->job.options[KNAPSACK_GAP]);
    bool valid = !record->option_given[KNAPSACK_TIME_LIMIT] || seconds > 0 ||
                 job_error(record, "time_limit", "is %g; it must be more than 0 seconds", seconds);
    return (!record->option_given[KNAPSACK_GAP] || (gap >= 0 && isfinite(gap)) ||
            job_error(record, "gap", "is %g; it must be a finite share of at least 0, such as 0.01 for 1%%",
                      gap)) &&
           valid;
}

static bool validate(struct job_record *record) {
    struct job *job = &record->job;
    bool valid = shape_inputs(record);
    valid &= has_valid_limits(record);
    int64_t items = job->inputs[KNAPSACK_WEIGHTS].rows;
    job->derived[LARGEST_CAPACITY] = (int64_t)record->sources[KNAPSACK_CAPACITY].largest;
    int64_t cells = size_add(job->derived[LARGEST_CAPACITY], 1);
    enum dtype value_type = knapsack_is_real(job) ? DTYPE_F64 : DTYPE_I64;
    bool has_limit = record->option_given[KNAPSACK_TIME_LIMIT] || record->option_given[KNAPSACK_GAP];
    shape_scalar_output(job, KNAPSACK_VALUE, value_type);
    shape_scalar_output(job, KNAPSACK_WEIGHT, DTYPE_I64);
    if (has_limit)
        shape_scalar_output(job, KNAPSACK_UPPER_BOUND, value_type);
    valid &= output_is_possible(record, KNAPSACK_UPPER_BOUND, has_limit, "time_limit or gap");
    if (output_is_wanted(record, KNAPSACK_TAKEN, true))
        shape_vector_output(job, KNAPSACK_TAKEN, job->inputs[KNAPSACK_COUNTS].present ? DTYPE_I64 : DTYPE_U8,
                            items);
    if (output_is_wanted(record, KNAPSACK_PROFILE, false))
        shape_vector_output(job, KNAPSACK_PROFILE, DTYPE_I64, cells);
    if (output_is_wanted(record, KNAPSACK_TABLE, false))
        shape_matrix_output(job, KNAPSACK_TABLE, DTYPE_I64, size_add(items, 1), cells);
    for (int output = KNAPSACK_PROFILE; output <= KNAPSACK_TABLE; output++)
        valid &= output_is_possible(record, output, knapsack_is_plain(job),
                                    "whole values, and no counts, time_limit or gap");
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
    bool are_counts = stretch.input == KNAPSACK_COUNTS;
    for (int64_t i = 0; i < stretch.elements.count && statuses_is_open(statuses, problem); i++)
        if (numbers[i] < (are_counts ? -1 : 0))
            statuses_reject_input(statuses, problem, stretch.input, stretch.elements.first + i,
                                  strbuf_format("%" PRId64 " is negative; knapsack needs %s of at least 0%s",
                                                numbers[i],
                                                are_counts                          ? "counts"
                                                : stretch.input == KNAPSACK_WEIGHTS ? "weights"
                                                                                    : "a capacity",
                                                are_counts ? ", or -1 for no limit" : ""));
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
    if (batch->job->inputs[KNAPSACK_COUNTS].present)
        reject_negatives(backend, batch, KNAPSACK_COUNTS);
    if (!knapsack_is_plain(batch->job)) {
        knapsack_write_general(backend, batch);
        return;
    }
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
                    [KNAPSACK_VALUES] = {"values", "v profit profits", .finite = true,
                                         .may_have_fractions = true},
                    [KNAPSACK_CAPACITY] = {"capacity", "cap capacities c", .parameter = true,
                                           .parameter_limit = INT64_MAX},
                    [KNAPSACK_COUNTS] = {"counts",
                                         "bounds copies quantities multiplicity max_count max_counts",
                                         .optional = true}},
         .options = {[KNAPSACK_TIME_LIMIT] = {"time_limit",
                                              "time_limit_seconds max_time max_time_in_seconds timeout",
                                              OPTION_REAL},
                     [KNAPSACK_GAP] = {"gap", "mip_gap mip_rel_gap relative_gap_limit", OPTION_REAL}},
         .outputs = {[KNAPSACK_VALUE] = {"value"},
                     [KNAPSACK_WEIGHT] = {"weight"},
                     [KNAPSACK_TAKEN] = {"taken"},
                     [KNAPSACK_PROFILE] = {"profile"},
                     [KNAPSACK_TABLE] = {"table"},
                     [KNAPSACK_UPPER_BOUND] = {"upper_bound"}},
         .foreign_keywords =
             "unbounded bounded fractional "
             "integrality a_ub b_ub a_eq b_eq num_bins bin_capacities minimize maximize=0 sense=min|minimize "
             "objective=min|minimize type=unbounded|bounded|fractional variant=unbounded|bounded|fractional "
             "node_limit absolute_gap_limit"},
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
