// What a job's chunks share is worked out once on a rank. The kernels are wrapped, to count their calls.
#include "cli/bench/case.h"
#include "runtime/worker.h"
#include "tests/unit/harness.h"

#include <string.h>

enum { TASKS = 4, PER_TASK = 500 };

static const struct backend_ops *real_ops;
static int shared_passes;

static void counting_rows(struct backend *backend, const struct knapsack_call *call) {
    shared_passes++;
    real_ops->knapsack->rows(backend, call);
}

static void counting_polymul(struct backend *backend, const struct polymul_call *call) {
    shared_passes += !call->has_spectrum;
    real_ops->polymul(backend, call);
}

// The inputs are those of a benchmark row.
static struct task *task_of(struct test *t, const struct bench_case *bench, int64_t first) {
    const struct job *job = bench->job;
    struct task *task = test_alloc(t, 1, sizeof *task);
    task_start(task, &(struct task_order){{0}, *job, first, PER_TASK});
    task->shared = test_alloc(t, 1, sizeof *task->shared);
    task->own = test_alloc(t, 1, sizeof *task->own);
    task->shared->data = test_alloc(t, task->layout.shared_bytes, 1);
    task->own->data = test_alloc(t, task->layout.bytes, 1);
    for (int input = 0; input < MAX_INPUTS; input++) {
        int64_t elements = array_elements(&job->inputs[input]);
        bool is_shared = input_is_shared(job, input);
        struct range own = {is_shared ? 0 : first * elements, is_shared ? elements : PER_TASK * elements};
        bench_case_generate(bench, input, own,
                            (is_shared ? task->shared : task->own)->data + task->layout.inputs[input], 1);
    }
    return task;
}

static int passes_for(struct test *t, int kind, const struct bench_row *listed) {
    struct bench_row row = tools_of(kinds[kind])->bench->shrink(*listed, 10);
    row.count = (int64_t)TASKS * PER_TASK;
    struct comm alone = comm_alone();
    struct bench_case bench;
    CHECK(t, bench_case_open(&bench, t->backend, &alone, kind, row));

    struct knapsack_kernels knapsack = *real_ops->knapsack;
    struct backend_ops counting = *real_ops;
    knapsack.rows = counting_rows;
    counting.knapsack = &knapsack;
    counting.polymul = counting_polymul;
    struct backend backend = {&counting, .threads = 1, .memory_limit = GIB, .host_memory_limit = GIB};
    struct condition condition = CONDITION_INITIALIZER;
    struct worker worker;
    shared_passes = 0;
    struct buffer_pool pool = {.limit = GIB};
    CHECK(t, worker_start(&worker, &backend, &pool, &alone, &condition));
    for (int64_t i = 0; i < TASKS; i++)
        queue_push(&worker.inbox, task_of(t, &bench, i * PER_TASK));
    worker_stop(&worker);
    for (const struct task *task; (task = queue_pop(&worker.outbox));)
        CHECK(t, task->has_outputs && task->errors.count == 0);
    CHECK(t, backend.host_memory_used == 0);
    backend_close(&backend);
    bench_case_close(&bench);
    return shared_passes;
}

static void check_job(struct test *t, int round) {
    const char *name = round ? "knapsack-sweep" : "poly-1024x1024-shared";
    test_context(t, "%s", name);
    real_ops = t->backend->ops;
    int passes = 0;
    for (int kind = 0; kinds[kind]; kind++)
        for (const struct bench_row *row = tools_of(kinds[kind])->bench->rows; row->name; row++)
            passes += strcmp(row->name, name) == 0 ? passes_for(t, kind, row) : 0;
    CHECK(t, passes == 1);
}

void test_job_cache(struct test *t) {
    test_rounds(t, 2, check_job);
}
