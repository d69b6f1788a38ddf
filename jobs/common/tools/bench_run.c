// Running a case through its kind, and agreeing on how it went.
#include "jobs/common/tools/bench_case.h"
#include "util/clock.h"

#include "jobs/common/tools/tools.h"
#include <inttypes.h>
#include <string.h>

void bench_case_fail(struct bench_case *bench, struct strbuf reason) {
    if (bench->outcome.result == BENCH_PASSED)
        bench->outcome = (struct bench_outcome){BENCH_FAILED, reason};
}

void bench_case_require_ok(struct bench_case *bench) {
    for (int64_t i = 0; i < bench->count; i++)
        if (bench->status_codes[i] != STATUS_OK)
            bench_case_fail(bench, strbuf_format("problem %" PRId64 " has the status %s", bench->first + i,
                                                 status_name(bench->status_codes[i])));
}

static void give_up(struct bench_case *bench, int status, struct strbuf reason) {
    if (bench->outcome.result == BENCH_PASSED)
        bench->outcome =
            (struct bench_outcome){status == STATUS_TOO_LARGE ? BENCH_SKIPPED : BENCH_FAILED, reason};
}

bool bench_case_agree(struct bench_case *bench) {
    struct fault fault = backend_take_fault(bench->backend);
    if (fault.status != STATUS_OK)
        give_up(bench, fault.status, strbuf_format("%s", fault.text));
    int rank = comm_first_rank(bench->comm, bench->outcome.result == BENCH_FAILED);
    if (rank < 0)
        rank = comm_first_rank(bench->comm, bench->outcome.result == BENCH_SKIPPED);
    if (rank >= 0)
        comm_broadcast(bench->comm, rank, &bench->outcome, sizeof bench->outcome);
    return rank < 0;
}

static bool read_parameter(void *context, int input, struct tile tile, void *data) {
    const struct bench_case *bench = context;
    if (!bench_case_is_parameter(bench, input)) {
        backend_fail(bench->backend, STATUS_FAILED, "a resident input was read from the host");
        return false;
    }
    struct matrix whole = bench->inputs[input];
    matrix_copy(matrix_dense(data, whole.type, tile.rows, tile.cols), matrix_tile(whole, tile));
    return true;
}

static bool write_output(void *context, int output, struct tile tile, const void *data) {
    const struct bench_case *bench = context;
    struct matrix place = matrix_tile(bench->outputs[output], tile);
    struct matrix from = matrix_dense((void *)data, place.type, tile.rows, tile.cols);
    if (bench->resident_outputs[output])
        backend_transfer(bench->backend, place, from);
    else
        matrix_copy(place, from);
    return true;
}

static void run_spanning(struct bench_case *bench, struct statuses *statuses) {
    struct block_io io = {.read = read_parameter, .write = write_output, .context = bench};
    for (int i = 0; i < MAX_INPUTS; i++)
        if (!bench_case_is_parameter(bench, i))
            io.resident_inputs[i] = bench->inputs[i];
    for (int i = 0; i < MAX_OUTPUTS; i++)
        if (bench->resident_outputs[i])
            io.resident_outputs[i] = bench->outputs[i];
    struct process_group group = bench_case_group(bench, &io);
    kind_of(&bench->job)->run_collective(&group, &bench->job, statuses);
}

static void run_share(const struct bench_case *bench, struct statuses *statuses) {
    const struct kind *kind = kind_of(&bench->job);
    struct batch batch = {.job = &bench->job, .count = bench->count, .statuses = statuses};
    for (int i = 0; i < MAX_INPUTS; i++)
        (bench_case_is_on_host(bench, i) ? batch.inputs : batch.resident_inputs)[i] = bench->inputs[i].data;
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        batch.outputs[i] = bench->outputs[i].data;
        batch.resident_outputs[i] = bench->resident_outputs[i];
    }
    kind->run_batch(bench->backend, &batch);
}

bool bench_case_run(struct bench_case *bench, double *seconds) {
    struct backend *backend = bench->backend;
    struct statuses statuses = {bench->first, bench->spans ? 1 : bench->count, bench->status_codes,
                                &bench->errors};
    memset(bench->status_codes, STATUS_OK, (size_t)statuses.count);
    struct allocation *mark = backend_mark(backend);
    if (!bench_case_agree(bench)) // which also starts the ranks together
        return false;

    double start = clock_seconds();
    if (bench->spans)
        run_spanning(bench, &statuses);
    else if (bench->count > 0)
        run_share(bench, &statuses);
    backend_release(backend, mark);
    backend->ops->finish(backend);
    *seconds = clock_seconds() - start;

    comm_max(bench->comm, seconds, 1);
    if (bench->errors.count > 0) {
        const struct problem_error *error = &bench->errors.errors[0];
        give_up(bench, bench->status_codes[error->problem - bench->first], error->text);
    }
    return bench_case_agree(bench);
}

bool bench_case_verify(struct bench_case *bench) {
    struct allocation *mark = backend_mark(bench->backend);
    if (bench->count > 0)
        tools_of(kind_of(&bench->job))->bench->verify(bench);
    backend_release(bench->backend, mark);
    comm_rest(bench->comm);
    return bench_case_agree(bench);
}
