// Problems that rank 0 streams in tiles, between the files and either all ranks or its own device.
#include "jobs/common/batch.h"
#include "runtime/run_state.h"
#include "runtime/shared_inputs.h"
#include "util/stop.h"
#include "util/timeline.h"

#include <string.h>

enum step { STEP_START_JOB, STEP_SOLVE, STEP_END };

struct announcement {
    enum step step;
    struct job job;
    struct subject subject;
    bool reads_across[MAX_INPUTS];
};

// The ranks that work on a job, and what they keep from one of its problems to the next.
struct crew {
    struct comm *comm;
    struct backend *backend;
    struct residents residents;
};

// On rank 0.
struct file_access {
    struct comm *world;
    struct books *books;
    struct job_record *record;
    struct verdicts *verdict;
    double weight_before; // that the run had done when this problem began
};

static bool read_from_file(void *context, int input, struct tile tile, void *data) {
    const struct file_access *access = context;
    struct span span = span_begin(PHASE_READ);
    bool open =
        problem_file_read_tile(&access->books->problems, access->record, input, tile, access->verdict, data);
    access->record->seconds.read += span_end(span);
    return open;
}

static bool write_to_file(void *context, int output, struct tile tile, const void *data) {
    const struct file_access *access = context;
    struct span span = span_begin(PHASE_WRITE);
    result_file_write_tile(access->books->results, access->record, output, access->verdict->first, tile,
                           data);
    access->record->seconds.write += span_end(span);
    return result_file_is_sound(access->books->results);
}

static void advance(void *context, double share) {
    const struct file_access *access = context;
    access->books->progress.weight_done =
        access->weight_before + share * problem_weight(&access->record->job);
    comm_relay_stop(access->world);
}

// Returns the seconds.
static double take_part(struct crew *crew, const struct announcement *announcement,
                        struct file_access *access) {
    const struct job *job = &announcement->job;
    struct block_io io = {read_from_file, write_to_file, access, job->column_major, .advance = advance};
    memcpy(io.reads_across, announcement->reads_across, sizeof io.reads_across);
    struct team team = {crew->backend, crew->comm, &io};
    timeline_set_subject(announcement->subject);
    struct span span = span_begin(PHASE_COMPUTE);
    if (announcement->step == STEP_SOLVE) {
        memcpy(io.resident_inputs, crew->residents.inputs, sizeof io.resident_inputs);
        kind_of(job)->run_collective(&team, job, access->verdict);
        reject_on_fault(crew->backend, access->verdict);
        if (comm_first_rank(crew->comm, crew->backend->is_lost) >= 0)
            stop_request(STOP_FAULT);
    } else {
        residents_drop(&crew->residents, crew->backend);
        residents_stream_in(&crew->residents, &team, job);
    }
    return span_end(span);
}

static void lead(struct crew *crew, enum step step, struct file_access *access) {
    struct job_record *record = access->record;
    struct announcement announcement = {
        step, record->job, {record - access->books->problems.jobs, access->verdict->first, 1}};
    for (int input = 0; input < MAX_INPUTS; input++)
        announcement.reads_across[input] = record->sources[input].direction == ACROSS_ROWS;
    comm_broadcast(crew->comm, ROOT, &announcement, sizeof announcement);
    struct job_seconds *seconds = &record->seconds;
    double at_files = seconds->read + seconds->write;
    crew->comm->seconds = crew->backend->transfer_seconds = 0;
    double whole = take_part(crew, &announcement, access);
    double moving = crew->comm->seconds + crew->backend->transfer_seconds;
    seconds->move += moving;
    seconds->compute += whole - moving - (seconds->read + seconds->write - at_files);
}

static void lead_problem(struct crew *crew, struct file_access access, int64_t problem) {
    struct books *books = access.books;
    uint8_t status = STATUS_OK;
    struct cause_list causes = {0};
    access.verdict = &(struct verdicts){problem, 1, &status, &causes};
    access.weight_before = books->progress.weight_done;
    lead(crew, STEP_SOLVE, &access);
    if (status == STATUS_PENDING) {
        stop_request(STOP_OTHER_RANK);
        result_file_blank_pending(books->results, access.record, (struct range){problem, 1});
    } else if (!status_is_answer(status)) {
        result_file_write_blanks(books->results, access.record, (struct range){problem, 1});
    }
    books_settle(books, access.record, access.verdict);
    advance(&access, 1);
}

static void lead_job(struct crew *crew, struct file_access access) {
    struct result_file *results = access.books->results;
    struct range next = result_file_find_unfinished(results, access.record, 0, 1);
    access.verdict = &(struct verdicts){next.first, 1, &(uint8_t){STATUS_OK}, &(struct cause_list){0}};
    lead(crew, STEP_START_JOB, &access);
    for (; next.count > 0 && !stop_is_requested();
         next = result_file_find_unfinished(results, access.record, next.first + 1, 1))
        lead_problem(crew, access, next.first);
}

static void lead_jobs(struct crew *crew, struct comm *world, struct books *books, enum placement placement) {
    for (int64_t i = 0; i < books->problems.job_count && !stop_is_requested(); i++)
        if (books->plans[i].placement == placement)
            lead_job(crew, (struct file_access){world, books, &books->problems.jobs[i]});
    comm_broadcast(crew->comm, ROOT, &(struct announcement){.step = STEP_END}, sizeof(struct announcement));
    residents_drop(&crew->residents, crew->backend);
}

static void follow(struct crew *crew) {
    for (;;) {
        struct announcement announcement;
        comm_broadcast(crew->comm, ROOT, &announcement, sizeof announcement);
        if (announcement.step == STEP_END)
            break;
        struct verdicts verdict = {0, 1, &(uint8_t){STATUS_OK}, &(struct cause_list){0}};
        take_part(crew, &announcement, &(struct file_access){.verdict = &verdict});
    }
    residents_drop(&crew->residents, crew->backend);
}

void run_spanning_problems(struct comm *world, struct backend *backend, struct books *books) {
    struct comm alone = comm_alone();
    books->problems.read_threads = backend->threads;
    if (world->rank == ROOT)
        lead_jobs(&(struct crew){&alone, backend}, world, books, PLACE_ON_ROOT);
    comm_rest(world);
    struct crew everyone = {world, backend};
    if (world->rank == ROOT)
        lead_jobs(&everyone, world, books, PLACE_IN_ROW_BLOCKS);
    else
        follow(&everyone);
}
