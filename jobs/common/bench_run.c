// Running a trial through its kind, and agreeing on how it went.
#include "jobs/common/bench_case.h"
#include "util/clock.h"

#include <inttypes.h>
#include <string.h>

void trial_fail(struct trial *trial, struct phrase reason) {
    if (trial->outcome.result == TRIAL_PASSED)
        trial->outcome = (struct trial_outcome){TRIAL_FAILED, reason};
}

void trial_require_ok(struct trial *trial) {
    for (int64_t i = 0; i < trial->count; i++)
        if (trial->statuses[i] != STATUS_OK)
            trial_fail(trial, phrase_format("problem %" PRId64 " has the status %s", trial->first + i,
                                            status_name(trial->statuses[i])));
}

static void give_up(struct trial *trial, int status, struct phrase reason) {
    if (trial->outcome.result == TRIAL_PASSED)
        trial->outcome =
            (struct trial_outcome){status == STATUS_TOO_LARGE ? TRIAL_SKIPPED : TRIAL_FAILED, reason};
}

bool trial_agree(struct trial *trial) {
    struct fault fault = backend_take_fault(trial->backend);
    if (fault.status != STATUS_OK)
        give_up(trial, fault.status, phrase_format("%s", fault.text));
    int rank = comm_first_rank(trial->comm, trial->outcome.result == TRIAL_FAILED);
    if (rank < 0)
        rank = comm_first_rank(trial->comm, trial->outcome.result == TRIAL_SKIPPED);
    if (rank >= 0)
        comm_broadcast(trial->comm, rank, &trial->outcome, sizeof trial->outcome);
    return rank < 0;
}

static bool read_parameter(void *context, int input, struct tile tile, void *data) {
    const struct trial *trial = context;
    if (!trial_is_parameter(trial, input)) {
        backend_fail(trial->backend, STATUS_FAILED, "a resident input was read from the host");
        return false;
    }
    struct matrix whole = trial->inputs[input];
    matrix_copy(matrix_dense(data, whole.type, tile.rows, tile.cols), matrix_tile(whole, tile));
    return true;
}

static bool write_output(void *context, int output, struct tile tile, const void *data) {
    const struct trial *trial = context;
    struct matrix place = matrix_tile(trial->outputs[output], tile);
    struct matrix from = matrix_dense((void *)data, place.type, tile.rows, tile.cols);
    if (trial->resident_outputs[output])
        backend_transfer(trial->backend, place, from);
    else
        matrix_copy(place, from);
    return true;
}

static void run_spanning(struct trial *trial, struct verdicts *verdict) {
    struct block_io io = {.read = read_parameter, .write = write_output, .context = trial};
    for (int i = 0; i < MAX_INPUTS; i++)
        if (!trial_is_parameter(trial, i))
            io.resident_inputs[i] = trial->inputs[i];
    for (int i = 0; i < MAX_OUTPUTS; i++)
        if (trial->resident_outputs[i])
            io.resident_outputs[i] = trial->outputs[i];
    struct team team = trial_team(trial, &io);
    kind_of(&trial->job)->run_collective(&team, &trial->job, verdict);
}

static void run_share(const struct trial *trial, struct verdicts *verdicts) {
    const struct kind *kind = kind_of(&trial->job);
    struct batch batch = {.job = &trial->job, .count = trial->count, .verdicts = verdicts};
    for (int i = 0; i < MAX_INPUTS; i++)
        (trial_is_on_host(trial, i) ? batch.inputs : batch.resident_inputs)[i] = trial->inputs[i].data;
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        batch.outputs[i] = trial->outputs[i].data;
        batch.resident_outputs[i] = trial->resident_outputs[i];
    }
    kind->run_batch(trial->backend, &batch);
}

bool trial_run(struct trial *trial, double *seconds) {
    struct backend *backend = trial->backend;
    struct verdicts verdicts = {trial->first, trial->spans ? 1 : trial->count, trial->statuses,
                                &trial->causes};
    memset(trial->statuses, STATUS_OK, (size_t)verdicts.count);
    struct allocation *mark = backend_mark(backend);
    if (!trial_agree(trial)) // which also starts the ranks together
        return false;

    double start = clock_seconds();
    if (trial->spans)
        run_spanning(trial, &verdicts);
    else if (trial->count > 0)
        run_share(trial, &verdicts);
    backend_release(backend, mark);
    backend->ops->finish(backend);
    *seconds = clock_seconds() - start;

    comm_max(trial->comm, seconds, 1);
    if (trial->causes.count > 0) {
        const struct cause *cause = &trial->causes.causes[0];
        give_up(trial, trial->statuses[cause->problem - trial->first], cause->text);
    }
    return trial_agree(trial);
}

bool trial_verify(struct trial *trial) {
    struct allocation *mark = backend_mark(trial->backend);
    if (trial->count > 0)
        kind_of(&trial->job)->bench->verify(trial);
    backend_release(trial->backend, mark);
    comm_rest(trial->comm);
    return trial_agree(trial);
}
