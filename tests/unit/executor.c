// What the executor does that answers alone do not show. The kernels are wrapped, to fail or to count.
#include "cli/bench/case.h"
#include "tests/unit/harness.h"
#include "tests/unit/made_up_jobs.h"

static const struct backend_ops *real_ops;
static int panels;

static void open_row(struct test *t, struct bench_case *bench, struct comm *alone, const char *kind_name,
                     const char *name) {
    int kind = made_up_job(kind_name, 1).kind;
    const struct bench_table *table = tools_of(kinds[kind])->bench;
    const struct bench_row *row = table->rows;
    while (strcmp(row->name, name) != 0)
        row++;
    CHECK(t, bench_case_open(bench, t->backend, alone, kind, bench_row_shrunk(table, *row, 10)));
}

static void lose_device(struct backend *backend, const struct polymul_call *call) {
    (void)call;
    backend_fail(backend, STATUS_FAILED, "made up");
    backend->is_lost = true;
}

// As on a GPU, where even freeing memory fails from then on.
static void release_unless_lost(struct backend *backend, void *memory, int64_t bytes) {
    real_ops->release(backend, memory, bytes);
    if (backend->is_lost)
        backend_fail(backend, STATUS_FAILED, "made up");
}

static void ignore_progress(void *user, double share) {
    (void)user;
    (void)share;
}

static void check_loss(struct test *t) {
    test_context(t, "a device that is lost while it holds a job cache");
    struct backend_ops losing = *real_ops;
    losing.polymul = lose_device;
    losing.release = release_unless_lost;
    struct backend backend = {&losing, .threads = 1, .memory_limit = GIB, .host_memory_limit = GIB};
    struct comm alone = comm_alone();
    struct bench_case bench;
    open_row(t, &bench, &alone, "polymul", "poly-1024x1024-shared");
    struct array *c = &bench.call.outputs[0];
    int64_t bytes = c->shape[0] * c->type.bytes;
    memset(c->data, 0, (size_t)bytes);
    bench.call.progress.report = ignore_progress; // with which even a whole job gets a cache
    executor_run(&(struct executor){&backend, NO_RANK}, &bench.call);
    CHECK(t, statuses_are_all(&bench.statuses, STATUS_FAILED) && !backend_failed(&backend));
    CHECK(t, (uint8_t)c->data[0] == UINT8_MAX && memcmp(c->data, c->data + 1, (size_t)bytes - 1) == 0);
    backend_close(&backend);
    bench_case_close(&bench);
}

static void counting_panel(struct backend *backend, struct matrix panel, int64_t *row_of_col) {
    panels++;
    real_ops->elim->factor_panel(backend, panel, row_of_col);
}

static void check_non_finite(struct test *t) {
    test_context(t, "small systems with a NaN or Inf, which no elimination of their own would help");
    struct elim_kernels elim = *real_ops->elim;
    struct backend_ops counting = *real_ops;
    elim.factor_panel = counting_panel;
    counting.elim = &elim;
    struct backend backend = {&counting, .threads = 1, .memory_limit = GIB, .host_memory_limit = GIB};
    struct comm alone = comm_alone();
    struct bench_case bench;
    open_row(t, &bench, &alone, "solve", "batch-f64-100000x8");
    double *a = (double *)bench.call.inputs[SOLVE_A].data;
    double *b = (double *)bench.call.inputs[SOLVE_B].data;
    for (int64_t i = 0; i < bench.statuses.count; i++) {
        double spoiler = i % 2 ? (double)NAN : (double)INFINITY;
        if (i % 3 == 1)
            a[i * 64 + i % 64] = spoiler;
        if (i % 3 == 2)
            b[i * 8 + i % 8] = spoiler;
    }
    executor_run(&(struct executor){&backend, NO_RANK}, &bench.call);
    for (int64_t i = 0; i < bench.statuses.count; i++)
        CHECK(t, bench.statuses.status_codes[i] == (i % 3 ? STATUS_INVALID : STATUS_OK));
    CHECK(t, panels == 0);
    backend_close(&backend);
    bench_case_close(&bench);
}

void test_executor(struct test *t) {
    real_ops = t->backend->ops;
    check_loss(t);
    check_non_finite(t);
}
