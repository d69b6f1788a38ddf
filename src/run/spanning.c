// Problems that rank 0 streams in tiles, between the files and either all ranks or its own device.
#include "base/clock.h"
#include "jobs/batch.h"
#include "run/phases.h"
#include "run/residents.h"

#include <string.h>

enum step { STEP_START_JOB, STEP_SOLVE, STEP_END };

struct announcement {
    enum step step;
    struct job job;
};

// The ranks that work on a job, and what they keep from one of its problems to the next.
struct crew {
    struct comm *comm;
    struct backend *backend;
    struct residents residents;
};

// On rank 0.
struct file_access {
    struct books *books;
    struct job_record *record;
    struct verdicts *verdict;
};

static bool read_from_file(void *context, int input, struct tile tile, void *data) {
    const struct file_access *access = context;
    double start = clock_seconds();
    bool open =
        problem_file_read_tile(&access->books->problems, access->record, input, tile, access->verdict, data);
    access->record->seconds.read += clock_seconds() - start;
    return open;
}

static bool write_to_file(void *context, int output, struct tile tile, const void *data) {
    const struct file_access *access = context;
    double start = clock_seconds();
    result_file_write_tile(access->books->results, access->record, output, access->verdict->first, tile,
                           data);
    access->record->seconds.write += clock_seconds() - start;
    return result_file_is_sound(access->books->results);
}

static void take_part(struct crew *crew, const struct announcement *announcement,
                      struct file_access *access) {
    const struct job *job = &announcement->job;
    struct block_io io = {read_from_file, write_to_file, access, job->column_major};
    struct team team = {crew->backend, crew->comm, &io};
    if (announcement->step == STEP_SOLVE) {
        memcpy(io.resident_inputs, crew->residents.inputs, sizeof io.resident_inputs);
        kind_of(job)->run_collective(&team, job, access->verdict);
        reject_on_fault(crew->backend, access->verdict);
        return;
    }
    residents_drop(&crew->residents, crew->backend);
    if (announcement->step == STEP_START_JOB)
        residents_stream_in(&crew->residents, &team, job);
}

static void lead(struct crew *crew, enum step step, struct file_access *access) {
    struct announcement announcement = {step, access->record->job};
    comm_broadcast(crew->comm, ROOT, &announcement, sizeof announcement);
    struct job_seconds *seconds = &access->record->seconds;
    double start = clock_seconds() - seconds->read - seconds->write;
    crew->comm->seconds = crew->backend->transfer_seconds = 0;
    take_part(crew, &announcement, access);
    double moving = crew->comm->seconds + crew->backend->transfer_seconds;
    seconds->move += moving;
    seconds->compute += clock_seconds() - seconds->read - seconds->write - start - moving;
}

static void lead_job(struct crew *crew, struct books *books, struct job_record *record) {
    uint8_t status = STATUS_OK;
    struct cause_list causes = {0};
    struct verdicts verdict = {0, 1, &status, &causes};
    struct file_access access = {books, record, &verdict};
    lead(crew, STEP_START_JOB, &access);
    for (; verdict.first < record->job.count && result_file_is_sound(books->results); verdict.first++) {
        status = STATUS_OK;
        causes.count = 0;
        lead(crew, STEP_SOLVE, &access);
        if (!status_is_answer(status))
            result_file_write_blanks(books->results, record, verdict.first);
        books_settle(books, record, &verdict);
        result_file_commit_if_due(books->results);
    }
}

static void lead_jobs(struct crew *crew, struct books *books, enum placement placement) {
    for (int64_t i = 0; i < books->problems.job_count && result_file_is_sound(books->results); i++)
        if (books->plans[i].placement == placement)
            lead_job(crew, books, &books->problems.jobs[i]);
    comm_broadcast(crew->comm, ROOT, &(struct announcement){.step = STEP_END}, sizeof(struct announcement));
    residents_drop(&crew->residents, crew->backend);
}

static void follow(struct crew *crew) {
    struct announcement announcement;
    do {
        comm_broadcast(crew->comm, ROOT, &announcement, sizeof announcement);
        uint8_t status = STATUS_OK;
        struct cause_list causes = {0};
        take_part(crew, &announcement,
                  &(struct file_access){.verdict = &(struct verdicts){0, 1, &status, &causes}});
    } while (announcement.step != STEP_END);
}

void run_spanning_problems(struct comm *world, struct backend *backend, struct books *books) {
    struct comm alone = comm_alone();
    books->problems.read_threads = backend->threads;
    if (world->rank == ROOT)
        lead_jobs(&(struct crew){&alone, backend}, books, PLACE_ON_ROOT);
    comm_rest(world);
    struct crew everyone = {world, backend};
    if (world->rank == ROOT)
        lead_jobs(&everyone, books, PLACE_IN_ROW_BLOCKS);
    else
        follow(&everyone);
}
