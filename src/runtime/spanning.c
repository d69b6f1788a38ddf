// Problems that rank 0 streams in tiles, between the files and either all ranks or its own device.
#include "api/executor.h"
#include "jobs/common/fold.h"
#include "runtime/file_access.h"
#include "util/stop.h"
#include "util/timeline.h"

#include <string.h>

enum step { STEP_START_SLICE, STEP_SOLVE, STEP_END };

struct announcement {
    enum step step;
    struct job job;
    struct subject subject;
    bool reads_across[MAX_INPUTS];
};

// The ranks that work on a job, and what they keep from one of its problems to the next.
struct participants {
    struct comm *comm;
    struct backend *backend;
    struct shared_inputs shared_inputs;
    struct error_list errors;
    uint8_t status_codes[MOST_FOLDED];
};

static struct statuses start_statuses(struct participants *participants, struct range problems) {
    memset(participants->status_codes, STATUS_OK, (size_t)problems.count);
    participants->errors.count = 0;
    return (struct statuses){problems.first, problems.count, participants->status_codes,
                             &participants->errors};
}

static void advance(void *context, double share) {
    const struct file_access *access = context;
    access->state->progress.weight_done = access->weight_before + share * (double)access->statuses->count *
                                                                      problem_weight(&access->record->job);
    comm_relay_stop(access->world);
}

// Returns the seconds.
static double take_part(struct participants *participants, const struct announcement *announcement,
                        struct file_access *access) {
    const struct job *job = &announcement->job;
    struct block_io io = {file_access_read, file_access_write, access, job->column_major, .advance = advance};
    memcpy(io.reads_across, announcement->reads_across, sizeof io.reads_across);
    struct process_group group = {participants->backend, participants->comm, &io};
    timeline_set_subject(announcement->subject);
    struct span span = span_begin(PHASE_COMPUTE);
    if (announcement->step == STEP_SOLVE) {
        memcpy(io.resident_inputs, participants->shared_inputs.inputs, sizeof io.resident_inputs);
        execute_collective(&group, job, access->statuses);
        if (comm_first_rank(participants->comm, participants->backend->is_lost) >= 0)
            stop_request(STOP_FAULT);
    } else {
        shared_inputs_drop(&participants->shared_inputs, participants->backend);
        shared_inputs_stream_in(&participants->shared_inputs, &group, job);
    }
    return span_end(span);
}

static void lead(struct participants *participants, enum step step, struct file_access *access) {
    struct job_record *record = access->record;
    struct announcement announcement = {
        step,
        record->job,
        {record - access->state->problems.jobs, access->statuses->first, access->statuses->count}};
    for (int input = 0; input < MAX_INPUTS; input++)
        announcement.reads_across[input] = record->sources[input].direction == ACROSS_ROWS;
    comm_broadcast(participants->comm, ROOT, &announcement, sizeof announcement);
    struct job_seconds *seconds = &record->seconds;
    double at_files = seconds->read + seconds->write;
    participants->comm->seconds = participants->backend->transfer_seconds = 0;
    double whole = take_part(participants, &announcement, access);
    double moving = participants->comm->seconds + participants->backend->transfer_seconds;
    seconds->move += moving;
    seconds->compute += whole - moving - (seconds->read + seconds->write - at_files);
}

// Returns false, with nothing settled, if the problems do not fit the memory together.
static bool lead_problems(struct participants *participants, struct file_access access,
                          struct range problems) {
    struct run_state *state = access.state;
    struct statuses statuses = start_statuses(participants, problems);
    access.statuses = &statuses;
    access.weight_before = state->progress.weight_done;
    access.scratch = backend_staging(participants->backend, STAGING_MESSAGE);
    lead(participants, STEP_SOLVE, &access);
    if (problems.count > 1 && memchr(statuses.status_codes, STATUS_TOO_LARGE, (size_t)problems.count))
        return false;
    for (int64_t i = 0; i < problems.count; i++) {
        if (statuses.status_codes[i] == STATUS_PENDING) {
            stop_request(STOP_OTHER_RANK);
            result_file_blank_pending(state->results, access.record, (struct range){problems.first + i, 1});
        } else if (!statuses_is_open(&statuses, i)) {
            result_file_write_blanks(state->results, access.record, (struct range){problems.first + i, 1});
        }
    }
    for (int64_t first = 0, end; first < problems.count; first = end) {
        end = statuses_run_end(&statuses, first);
        if (statuses_is_open(&statuses, first))
            result_file_record_digests(state->results, access.record,
                                       (struct range){problems.first + first, end - first});
    }
    run_state_settle(state, access.record, &statuses);
    advance(&access, 1);
    return true;
}

static void lead_job(struct participants *participants, struct file_access access) {
    struct result_file *results = access.state->results;
    for (int64_t first = 0, slice = -1, most = job_fold(&access.record->job); !stop_is_requested();) {
        struct range next = result_file_find_unfinished(results, access.record, first, most);
        if (next.count == 0)
            break;
        if (next.first / access.record->slice != slice) {
            struct statuses statuses = start_statuses(participants, (struct range){next.first, 1});
            lead(participants, STEP_START_SLICE,
                 &(struct file_access){access.world, access.state, access.record, .statuses = &statuses});
            slice = next.first / access.record->slice;
        }
        if (lead_problems(participants, access, next))
            first = next.first + next.count;
        else
            most = next.count / 2;
    }
}

static void lead_jobs(struct participants *participants, struct comm *world, struct run_state *state,
                      enum placement placement) {
    for (int64_t i = 0; i < state->problems.job_count && !stop_is_requested(); i++)
        if (state->plans[i].placement == placement)
            lead_job(participants, (struct file_access){world, state, &state->problems.jobs[i]});
    comm_broadcast(participants->comm, ROOT, &(struct announcement){.step = STEP_END},
                   sizeof(struct announcement));
    shared_inputs_drop(&participants->shared_inputs, participants->backend);
    error_list_free(&participants->errors);
}

static void follow(struct participants *participants) {
    for (;;) {
        struct announcement announcement;
        comm_broadcast(participants->comm, ROOT, &announcement, sizeof announcement);
        if (announcement.step == STEP_END)
            break;
        struct statuses statuses =
            start_statuses(participants, (struct range){0, announcement.subject.count});
        take_part(participants, &announcement, &(struct file_access){.statuses = &statuses});
    }
    shared_inputs_drop(&participants->shared_inputs, participants->backend);
    error_list_free(&participants->errors);
}

void run_spanning_problems(struct comm *world, struct backend *backend, struct run_state *state) {
    struct comm alone = comm_alone();
    state->problems.read_threads = backend->threads;
    if (world->rank == ROOT)
        lead_jobs(&(struct participants){&alone, backend}, world, state, PLACE_ON_ROOT);
    comm_rest(world);
    struct participants everyone = {world, backend};
    if (world->rank == ROOT)
        lead_jobs(&everyone, world, state, PLACE_IN_ROW_BLOCKS);
    else
        follow(&everyone);
}
