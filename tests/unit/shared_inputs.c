// A worker uploads a sweep's matrix once. The CPU back end poses as a GPU, and counts the uploads.
#include "runtime/worker.h"
#include "tests/unit/harness.h"
#include "tests/unit/made_up_jobs.h"

enum { ORDER = 150, TASKS = 3 };

static const int64_t primes[2] = {3, 5};

static const struct backend_ops *cpu_ops;
static int64_t uploaded_entries;

// Residues are 32-bit, so only the input is a matrix of this type, or a run of this many bytes.
static void counting_transfer(struct backend *backend, struct matrix to, struct matrix from) {
    if ((from.type == DTYPE_I64 && from.cols == ORDER) || from.cols == (int64_t)ORDER * ORDER * 8)
        uploaded_entries += matrix_bytes(from) / 8;
    cpu_ops->transfer(backend, to, from);
}

static struct buffer *buffer_of(struct test *t, int64_t bytes) {
    struct buffer *buffer = test_alloc(t, 1, sizeof *buffer);
    buffer->data = test_alloc(t, bytes, 1);
    return buffer;
}

// Job j's matrix is diagonal, with j + 1 entries that are 3 and the rest 1.
static struct task *sweep_task(struct test *t, int64_t job_index, int64_t first) {
    struct task *task = test_alloc(t, 1, sizeof *task);
    task_start(task, &(struct task_order){{job_index}, made_up_sweep(ORDER, (int64_t)2 * TASKS), first, 2});
    task->shared = buffer_of(t, task->layout.shared_bytes);
    task->own = buffer_of(t, task->layout.bytes);
    for (int64_t i = 0; i < ORDER; i++)
        ((int64_t *)task->shared->data)[i * ORDER + i] = i <= job_index ? 3 : 1;
    memcpy(task->own->data + task->layout.inputs[RREF_B + 1], primes, sizeof primes);
    return task;
}

// Runs two jobs, and returns how many matrices went up.
static int64_t uploads(struct test *t, struct backend *backend) {
    struct condition condition = CONDITION_INITIALIZER;
    struct worker worker;
    uploaded_entries = 0;
    struct buffer_pool pool = {.limit = GIB};
    struct comm alone = comm_alone();
    CHECK(t, worker_start(&worker, backend, &pool, &alone, &condition));
    for (int64_t i = 0; i < (int64_t)2 * TASKS; i++)
        queue_push(&worker.inbox, sweep_task(t, i / TASKS, i % TASKS * 2));
    worker_stop(&worker);
    for (int64_t i = 0; i < (int64_t)2 * TASKS; i++) {
        const struct task *task = queue_pop(&worker.outbox);
        CHECK(t, task && task->status_codes[0] == STATUS_OK && task->status_codes[1] == STATUS_OK);
        const int64_t *ranks = (const int64_t *)(task->own->data + task->layout.outputs[RREF_RANK]);
        CHECK(t, ranks[0] == ORDER - 1 - i / TASKS && ranks[1] == ORDER);
    }
    CHECK(t, backend->memory_used == 0);
    return uploaded_entries / ORDER / ORDER;
}

static void sweep(struct test *t, int round) {
    test_context(t, "%s memory", round ? "tight" : "ample");
    struct backend backend = {.is_gpu = true, .threads = 1, .memory_limit = GIB, .host_memory_limit = GIB};
    cpu_ops = t->backend->ops;
    struct backend_ops counting = *cpu_ops;
    counting.transfer = counting_transfer;
    backend.ops = &counting;
    struct job job = made_up_sweep(ORDER, 2);
    if (round)
        backend.memory_limit = spanning_bytes(&job, 1);
    CHECK(t, uploads(t, &backend) == (round ? 2 * TASKS : 2));
    backend_close(&backend);
}

void test_shared_inputs(struct test *t) {
    test_rounds(t, 2, sweep);
}
