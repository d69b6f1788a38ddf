#include "run/run.h"

#include "base/clock.h"
#include "jobs/kind.h"
#include "run/phases.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct schema *schema_of(int kind) {
    return kinds[kind] ? &kinds[kind]->schema : NULL;
}

static bool validate(struct job_record *record) {
    return kind_of(&record->job)->validate(record);
}

static bool open_problems(struct books *books, const struct run_settings *settings) {
    static const struct catalogue catalogue = {schema_of, validate};
    if (!problem_file_open(&books->problems, settings->problem_path, &catalogue, settings->result_path))
        return false;
    books->plans = calloc((size_t)books->problems.job_count, sizeof *books->plans);
    return books->plans || report_error("out of memory for the plan");
}

// Returns whether some problem spans ranks.
static bool plan(struct books *books, const struct devices *devices, enum transport transport,
                 enum distribution distribution) {
    struct cluster cluster = cluster_of(devices->seats, devices->ranks, transport);
    return plan_jobs(&books->problems, &cluster, distribution, books->plans);
}

static bool open_results(struct books *books, const struct devices *devices,
                         const struct run_settings *settings) {
    struct phrase summary = devices_summary(devices);
    struct provenance provenance = {QUINTET_VERSION, settings->command_line, summary.text, devices->ranks};
    books->results =
        result_file_create(settings->result_path, settings->force, &books->problems, &provenance);
    if (!books->results)
        return false;
    devices_report(devices);
    if (devices->ranks > 1)
        devices_report_transport(devices);
    plan_report(&books->problems, books->plans, devices->ranks);
    return true;
}

static enum exit_code close_books(struct books *books, const struct comm *world, const char *result_path,
                                  double start) {
    if (!result_file_close(books->results))
        return EXIT_INCOMPLETE;
    int64_t problems = 0;
    for (int64_t i = 0; i < books->problems.job_count; i++)
        problems += books->problems.jobs[i].job.count;
    if (books->tally.unexplained > 0)
        report_error("%s without an answer; the status datasets of %s say which",
                     phrase_count(books->tally.unexplained, "more problem").text, result_path);
    if (world->size > 1)
        report_info("rank 0 ran %" PRId64 " of %s, and sent %s", books->tasks_kept,
                    phrase_count(books->tasks_dealt, "task").text, phrase_bytes(world->bytes_sent).text);
    report_info("%s: %s in %.2f s: %s", result_path, phrase_count(problems, "problem").text,
                clock_seconds() - start, tally_describe(&books->tally, problems).text);
    return tally_answers(&books->tally) == problems ? EXIT_ANSWERED : EXIT_INCOMPLETE;
}

// Rank 0's value, for which the others may have to wait a long time.
static int hear_from_root(struct comm *world, int value) {
    comm_rest(world);
    comm_broadcast(world, ROOT, &value, sizeof value);
    return value;
}

// All that can refuse the run. The result file comes last, so that a refusal leaves nothing written.
static bool prepare(struct comm *world, struct devices *devices, const struct run_settings *settings,
                    struct books *books) {
    bool is_root = world->rank == ROOT;
    if (!hear_from_root(world, is_root && open_problems(books, settings)))
        return false;
    enum transport hoped_for = devices_route(devices, settings->transport).transport;
    bool spans = hear_from_root(world, is_root && plan(books, devices, hoped_for, settings->distribution));
    if (!devices_connect(devices, world, settings->transport, spans))
        return false;
    if (is_root && spans) // NCCL has taken memory, or has not started
        plan(books, devices, devices->route.transport, settings->distribution);
    return hear_from_root(world, is_root && open_results(books, devices, settings));
}

static enum exit_code run_on_devices(struct comm *world, struct devices *devices,
                                     const struct run_settings *settings, struct books *books, double start) {
    bool is_root = world->rank == ROOT;
    if (!prepare(world, devices, settings, books))
        return EXIT_REFUSED;
    bool dealt = is_root && deal_batches(world, &devices->backend, books);
    if (is_root)
        result_file_commit(books->results);
    else
        follow_batches(world, &devices->backend);
    if (hear_from_root(world, dealt))
        run_spanning_problems(world, &devices->backend, books);
    return (enum exit_code)hear_from_root(
        world, is_root ? (int)close_books(books, world, settings->result_path, start) : 0);
}

enum exit_code run_file(struct comm *world, const struct run_settings *settings) {
    double start = clock_seconds();
    struct devices devices;
    if (!devices_open(&devices, world, settings->device))
        return EXIT_REFUSED;
    struct books books = {0};
    enum exit_code code = run_on_devices(world, &devices, settings, &books, start);
    free(books.plans);
    problem_file_close(&books.problems);
    devices_close(&devices);
    return code;
}
