// A deadline that passes at the N-th look leaves each problem pending or right, and the back end fit for
// more.
#include "jobs/common/batch.h"
#include "jobs/knapsack/fields.h"
#include "jobs/rref/fields.h"
#include "tests/unit/harness.h"
#include "tests/unit/made_up_jobs.h"

#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>

// The linker's --wrap gives the names in quotes their meaning.
int real_cause(struct deadline *deadline) __asm__("__real_deadline_cause");
int counted_cause(struct deadline *deadline) __asm__("__wrap_deadline_cause");

static atomic_long looks_left = LONG_MAX; // other suites look too

int counted_cause(struct deadline *deadline) {
    if (deadline && looks_left-- <= 0)
        deadline_cancel(deadline, DEADLINE_TIMED_OUT);
    return real_cause(deadline);
}

// An input with a count of 0 is shared. Its numbers are drawn from [least, least + range), or as reals.
struct input {
    enum dtype type;
    int64_t count, rows, cols;
    int64_t least, range;
};

enum twist { PLAIN, GROWS, TIED };

struct example {
    const char *name, *kind;
    struct input inputs[MAX_INPUTS];
    unsigned outputs; // a bit for each, or 0 for the usual ones
    enum twist twist;
};

#define PRIME                                                                                                \
    { DTYPE_I64, .least = 65521, .range = 1 }
#define ITEMS(count, rows, range)                                                                            \
    {DTYPE_I64, count, rows, 0, 1, range}, {                                                                 \
        DTYPE_I64, count, rows, 0, 1, range                                                                  \
    }

static const struct example examples[] = {
    {"small solves", "solve", {{DTYPE_F64, 3000, 8, 8}, {DTYPE_F64, 3000, 8}}},
    {"small solves that grow", "solve", {{DTYPE_F64, 5, 60, 60}, {DTYPE_F64, 5, 60}}, .twist = GROWS},
    {"solves in flight", "solve", {{DTYPE_F32, 4, 140, 140}, {DTYPE_F32, 4, 140, 20}}},
    {"an inverse", "solve", {{DTYPE_F64, 0, 300, 300}}},
    {"a solve that grows", "solve", {{DTYPE_F64, 0, 200, 200}, {DTYPE_F64, 0, 200}}, .twist = GROWS},
    {"small rref", "rref", {{DTYPE_I64, 2000, 6, 8, 0, 3}, {0}, PRIME}},
    {"rref in flight", "rref", {{DTYPE_I64, 4, 130, 150, 0, 99}, {DTYPE_I64, 4, 130, 0, 0, 99}, PRIME}},
    {"one rref", "rref", {{DTYPE_I64, 0, 270, 270, 0, 99}, {0}, PRIME}, 1 << RREF_INVERSE | 1 << RREF_RREF},
    {"one line", "scan", {{DTYPE_I64, 0, 2200000, 0, -9, 99}}},
    {"many lines", "scan", {{DTYPE_F32, 0, 30000, 70}}},
    {"schoolbook products",
     "polymul",
     {{DTYPE_I64, 9000, 20, 0, 0, 99}, {DTYPE_I64, 9000, 3, 0, 0, 99}, PRIME}},
    {"a cached factor", "polymul", {{DTYPE_I64, 40, 1000, 0, 0, 99}, {DTYPE_I64, 0, 1000, 0, 0, 99}, PRIME}},
    {"a shared transform",
     "polymul",
     {{DTYPE_I64, 0, 65536, 0, 0, 99}, {DTYPE_I64, 0, 65536, 0, 0, 99}, PRIME}},
    {"easy knapsacks", "knapsack", {ITEMS(300, 200, 1000), {DTYPE_I64, 300, .least = 1, .range = 50000}}},
    {"a race", "knapsack", {ITEMS(0, 30, GIB), {DTYPE_I64, .least = 7 * GIB + 1, .range = 1}}, .twist = TIED},
    {"dense rows", "knapsack", {ITEMS(3, 200, 999), {DTYPE_I64, .least = 50001, .range = 1}}, .twist = TIED},
    {"a sweep",
     "knapsack",
     {ITEMS(0, 200, 999), {DTYPE_I64, 400, .least = 1, .range = 50000}},
     .twist = TIED},
    {"a cached profile",
     "knapsack",
     {ITEMS(0, 200, 999), {DTYPE_I64, 5, .least = 40000, .range = 9999}},
     1 << KNAPSACK_PROFILE},
    {"tables", "knapsack", {ITEMS(4, 60, 999), {DTYPE_I64, .least = 9000, .range = 1}}, 1 << KNAPSACK_TABLE},
};

static struct source source_of(struct input input) {
    struct source source = {.present = input.rows || input.range, .type = input.type};
    const int64_t sizes[] = {input.count, input.rows, input.cols};
    for (int i = 0; i < COUNT_OF(sizes); i++)
        if (sizes[i])
            source.shape[source.axes++] = sizes[i];
    source.largest = (uint64_t)(input.least + input.range - 1);
    return source;
}

static void *draw_input(struct test *t, const struct example *example, int which) {
    struct input input = example->inputs[which];
    struct source source = source_of(input);
    void *data = test_alloc(t, source_elements(&source), dtype_size(input.type));
    for (int64_t i = 0; i < source_elements(&source); i++) {
        if (input.range) {
            store_integer(data, input.type, i, (uint64_t)(input.least + random_below(t, input.range)));
        } else if (example->twist == GROWS && input.cols) { // Wilkinson's matrix
            int64_t row = i / input.cols % input.rows;
            int64_t col = i % input.cols;
            store_real(data, input.type, i, row == col || col == input.cols - 1 ? 1 : -0.99 * (row > col));
        } else {
            store_real(data, input.type, i, random_real(t));
        }
    }
    return data;
}

// Even weights that are their own values, but for one worthless odd one, defeat every bound.
static void tie_items(const struct batch *batch) {
    for (int64_t problem = 0; problem < batch->count; problem++) {
        int64_t *weights = (int64_t *)batch_input(batch, KNAPSACK_WEIGHTS, problem);
        int64_t *values = (int64_t *)batch_input(batch, KNAPSACK_VALUES, problem);
        for (int64_t i = 0; i < batch->job->inputs[KNAPSACK_WEIGHTS].rows; i++) {
            weights[i] = (weights[i] + 1) / 2 * 2 + (i == 0);
            values[i] = i == 0 ? 1 : weights[i];
        }
    }
}

static struct batch with_outputs(struct test *t, struct batch batch) {
    struct error_list *errors = test_alloc(t, 1, sizeof *errors);
    *errors = (struct error_list){test_alloc(t, 1, sizeof *errors->errors), 0, 1, 1};
    batch.statuses = test_alloc(t, 1, sizeof *batch.statuses);
    *batch.statuses = (struct statuses){0, batch.count, test_alloc(t, batch.count, 1), errors};
    for (int i = 0; i < MAX_OUTPUTS; i++)
        if (batch.job->outputs[i].present)
            batch.outputs[i] = test_alloc(t, batch.count, array_bytes(&batch.job->outputs[i]));
    return batch;
}

// Returns how often the deadline was looked at.
static int64_t run(struct test *t, const struct batch *batch, int64_t looks) {
    struct backend *backend = t->backend;
    struct deadline deadline = {0};
    memset(batch->statuses->status_codes, STATUS_OK, (size_t)batch->count);
    for (int i = 0; i < MAX_OUTPUTS; i++)
        if (batch->outputs[i])
            memset(batch->outputs[i], 0x5a, (size_t)(batch->count * array_bytes(&batch->job->outputs[i])));
    struct allocation *mark = backend_mark(backend);
    looks_left = looks;
    backend->deadline = &deadline;
    kind_of(batch->job)->run_batch(backend, batch);
    backend->deadline = NULL;
    backend_release(backend, mark);
    if (backend_failed(backend) && batch->job_cache)
        batch->job_cache->filled = 0;
    reject_on_fault(backend, batch->statuses);
    return looks - looks_left;
}

static int64_t count_pending(struct test *t, const struct batch *batch, const struct batch *expected) {
    int64_t pending = 0;
    for (int64_t problem = 0; problem < batch->count; problem++) {
        uint8_t status = batch->statuses->status_codes[problem];
        pending += status == STATUS_PENDING;
        if (status == STATUS_PENDING)
            continue;
        CHECK(t, status_is_answer(status) && status == expected->statuses->status_codes[problem]);
        for (int i = 0; i < MAX_OUTPUTS; i++)
            CHECK(t, !batch->outputs[i] ||
                         memcmp(batch_output(batch, i, problem), batch_output(expected, i, problem),
                                (size_t)array_bytes(&batch->job->outputs[i])) == 0);
    }
    return pending;
}

static void check_example(struct test *t, int round) {
    const struct example *example = &examples[round];
    test_context(t, "%s", example->name);
    struct job_record record = {"test", (char *)example->name, .job = made_up_job(example->kind, 1)};
    const struct kind *kind = kind_of(&record.job);
    record.schema = &kind->schema;
    record.outputs_given = example->outputs;
    for (int i = 0; i < MAX_OUTPUTS; i++)
        record.output_named[i] = example->outputs >> i & 1;
    struct batch batch = {.job = &record.job};
    for (int i = 0; i < MAX_INPUTS; i++) {
        record.sources[i] = source_of(example->inputs[i]);
        batch.inputs[i] = record.sources[i].present ? draw_input(t, example, i) : NULL;
    }
    CHECK(t, kind->validate(&record));
    batch.count = record.job.count;
    if (example->twist == TIED)
        tie_items(&batch);
    int64_t cache_bytes = kind->job_cache_bytes ? kind->job_cache_bytes(batch.job, t->backend->is_gpu) : 0;
    struct job_cache cache = {backend_alloc(t->backend, cache_bytes, 1)};
    batch.job_cache = cache_bytes ? &cache : NULL;

    struct batch expected = with_outputs(t, batch);
    batch = with_outputs(t, batch);
    int64_t looks = run(t, &expected, INT32_MAX);
    CHECK(t, count_pending(t, &expected, &expected) == 0);
    int tries = (int)min_size(looks, max_size(24 / t->rounds_divisor, 2));
    int64_t pending = 0;
    for (int i = 0; i < tries; i++) {
        int64_t look = tries == looks || i == 0 ? i : (looks * i + random_below(t, looks)) / tries;
        test_context(t, "%s, at look %" PRId64 " of %" PRId64, example->name, look, looks);
        cache.filled = 0;
        run(t, &batch, look);
        pending += count_pending(t, &batch, &expected);
        if (cache_bytes || i % 4 == 0) {
            run(t, &batch, INT32_MAX);
            CHECK(t, count_pending(t, &batch, &expected) == 0);
        }
    }
    CHECK(t, pending > 0 || t->backend->is_gpu); // whose short kernels may run without a look
}

void test_deadline(struct test *t) {
    struct deadline deadline = {.at = 1e-9};
    CHECK(t, !deadline_has_passed(NULL) && !deadline_has_passed(&(struct deadline){.at = 1e18}));
    CHECK(t, deadline_has_passed(&deadline));
    deadline_cancel(&deadline, 7);
    CHECK(t, deadline_cause(&deadline) == DEADLINE_TIMED_OUT);
    test_rounds(t, COUNT_OF(examples) * t->rounds_divisor, check_example);
}
