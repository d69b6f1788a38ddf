// Problems whose rows are dealt over all ranks. Rank 0 streams tiles between the files and the ranks.
#include "base/clock.h"
#include "jobs/batch.h"
#include "run/phases.h"

struct announcement {
    bool more;
    struct job job;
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

static void take_part(struct comm *world, struct backend *backend, const struct job *job,
                      struct file_access *access) {
    struct block_io io = {read_from_file, write_to_file, access, job->column_major};
    kind_of(job)->run_collective(&(struct team){backend, world, &io}, job, access->verdict);
    reject_on_fault(backend, access->verdict);
}

static void lead(struct comm *world, struct backend *backend, struct books *books, struct job_record *record,
                 int64_t problem) {
    struct announcement announcement = {true, record->job};
    comm_broadcast(world, ROOT, &announcement, sizeof announcement);
    uint8_t status = STATUS_OK;
    struct cause_list causes = {0};
    struct verdicts verdict = {problem, 1, &status, &causes};
    struct job_seconds *seconds = &record->seconds;
    double start = clock_seconds() - seconds->read - seconds->write;
    world->seconds = backend->transfer_seconds = 0;
    take_part(world, backend, &record->job, &(struct file_access){books, record, &verdict});
    double moving = world->seconds + backend->transfer_seconds;
    seconds->move += moving;
    seconds->compute += clock_seconds() - seconds->read - seconds->write - start - moving;

    if (!status_is_answer(status))
        result_file_write_blanks(books->results, record, problem);
    books_settle(books, record, &verdict);
    result_file_commit_if_due(books->results);
}

static void follow(struct comm *world, struct backend *backend) {
    for (;;) {
        struct announcement announcement;
        comm_broadcast(world, ROOT, &announcement, sizeof announcement);
        if (!announcement.more)
            return;
        uint8_t status = STATUS_OK;
        struct cause_list causes = {0};
        take_part(world, backend, &announcement.job,
                  &(struct file_access){.verdict = &(struct verdicts){0, 1, &status, &causes}});
    }
}

void run_spanning_problems(struct comm *world, struct backend *backend, struct books *books) {
    if (world->rank != ROOT) {
        follow(world, backend);
        return;
    }
    for (int64_t i = 0; i < books->problems.job_count; i++) {
        struct job_record *record = &books->problems.jobs[i];
        for (int64_t problem = 0;
             books->plans[i].spans && problem < record->job.count && result_file_is_sound(books->results);
             problem++)
            lead(world, backend, books, record, problem);
    }
    comm_broadcast(world, ROOT, &(struct announcement){.more = false}, sizeof(struct announcement));
}
