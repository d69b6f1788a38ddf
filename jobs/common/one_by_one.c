// Batches of matrices that are too large to share a kernel. One of middling size cannot keep a device busy,
// so several are in flight, each on a thread and a sibling of the back end.
#include "jobs/common/batch.h"
#include "jobs/common/fold.h"

#include <omp.h>

// The threads meet after so many problems each, since they cannot leave their loop at the deadline.
enum { IN_FLIGHT_TURNS = 128 };

static bool is_middling(const struct job *job) {
    return size_mul(job->inputs[INPUT_MATRIX].rows, job->inputs[INPUT_MATRIX].cols) <= IN_FLIGHT_ELEMENTS;
}

// That is faster than by tiles, which are copied on the host first.
static bool copies_whole(const struct backend *backend, const struct job *job) {
    int64_t bytes = size_add(spanning_bytes(job, 1), job_input_bytes(job));
    return is_middling(job) || backend_has_room(backend, size_mul(2, bytes));
}

static void run_one(struct backend *backend, const struct batch *batch, int64_t problem,
                    struct statuses *statuses) {
    backend_heed_stop(backend);
    if (backend_failed(backend))
        reject_on_fault(backend, statuses);
    if (!statuses_is_open(statuses, 0))
        return;
    struct allocation *mark = backend_mark(backend);
    struct lone_problem lone;
    lone_problem_start(&lone, backend, batch);
    lone_problem_bypass_io(&lone, problem, copies_whole(backend, batch->job));
    kind_of(batch->job)->run_collective(&lone.group, batch->job, statuses);
    backend_release(backend, mark);
    reject_on_fault(backend, statuses);
}

static int choose_in_flight(const struct backend *backend, const struct batch *batch) {
    const struct job *job = batch->job;
    int64_t each = size_add(size_add(spanning_bytes(job, 1), job_input_bytes(job)), SIBLING_SCRATCH_BYTES);
    int64_t count = is_middling(job) ? min_size(backend->threads, batch->count) : 1;
    while (count > 1 && !backend_has_room(backend, size_mul(count, each)))
        count--;
    if (backend->is_gpu)
        return (int)clamp_size(count, 1, GPU_IN_FLIGHT);
    return count == backend->threads ? backend->threads : 1; // each has one thread, and none may be left idle
}

static void run_in_flight(struct backend *siblings, int count, const struct batch *batch, int64_t first,
                          int64_t end) {
#pragma omp parallel num_threads(count)
    {
        struct backend *sibling = &siblings[omp_get_thread_num()];
        sibling->ops->bind_thread(sibling);
#pragma omp for schedule(dynamic) ordered
        for (int64_t problem = first; problem < end; problem++) {
            uint8_t status = batch->statuses->status_codes[problem];
            struct error_list errors = FIRST_ERROR_ONLY;
            run_one(sibling, batch, problem,
                    &(struct statuses){batch->statuses->first + problem, 1, &status, &errors});
#pragma omp ordered
            if (errors.count > 0)
                statuses_reject_like(batch->statuses, problem, status, errors.errors[0]);
            else
                statuses_answer(batch->statuses, problem, status);
        }
    }
}

void batch_run_one_by_one(struct backend *backend, const struct batch *batch) {
    int count = choose_in_flight(backend, batch);
    struct backend *siblings = count > 1 ? backend_siblings(backend, count) : NULL;
    if (count > 1 && !siblings)
        return;
    int64_t step = siblings ? (int64_t)IN_FLIGHT_TURNS * count : 1;
    int64_t done = 0;
    for (; done < batch->count && !deadline_has_passed(backend->deadline); done += step) {
        struct statuses statuses = statuses_slice(batch->statuses, done, min_size(step, batch->count - done));
        if (siblings)
            run_in_flight(siblings, count, batch, done, done + statuses.count);
        else
            run_one(backend, batch, done, &statuses);
    }
    if (done < batch->count) { // a fault would take the finished problems' answers too
        struct statuses rest = statuses_slice(batch->statuses, done, batch->count - done);
        statuses_reject_all(&rest, STATUS_PENDING, (struct strbuf){""});
    }
    for (int i = 0; i < count && siblings; i++)
        backend->transfer_seconds += siblings[i].transfer_seconds / count;
}

struct memory_use elimination_memory(struct workload workload, int64_t each) {
    const struct job *job = workload.job;
    const int64_t per_line = 128; // of pivots, scales and norms
    int64_t lines = size_mul(size_add(job->inputs[0].rows, job->inputs[0].cols), per_line);
    int64_t most_in_flight = workload.on_gpu ? GPU_IN_FLIGHT : workload.threads;
    int64_t in_flight =
        is_middling(job) && !job_is_foldable(job) ? min_size(most_in_flight, workload.count) : 1;
    // Small matrices are copied many at a time. Larger ones pass through tiles, of which each has its own.
    int64_t copies = min_size(size_mul(each, workload.count), CHUNK_BYTES);
    int64_t tiles = STAGING_BUFFERS * min_size(each, STAGING_BYTES);
    return (struct memory_use){size_add(size_mul(in_flight, each), folded_bytes(workload)),
                               size_add(size_mul(in_flight, size_add(lines, tiles)), copies)};
}
