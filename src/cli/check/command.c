#include "cli/check/check.h"
#include "cli/commands.h"
#include "comm/mpi/world.h"
#include "runtime/progress.h"
#include "runtime/selection.h"
#include "util/report.h"

#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>

// Reading is modest, since it may be on a login node.
#define READING_CACHE_BYTES (512 * MIB)
enum { MOST_READING_THREADS = 4, MOST_CHECKED_RANKS = 1 << 14 };

static struct {
    bool skips_values, lists_all;
    // What the run is assumed to have.
    int ranks;
    int threads; // of each rank, or 0 for a share of this machine's
    enum device_choice device;
    enum distribution distribution;
    int64_t memory_limit; // or 0
} settings = {.ranks = 1};

static const struct flag flags[] = {
    {"--skip-values", NULL, "check only names, types and shapes, which is quick at any size", flag_switch,
     &settings.skips_values},
    {"--all", NULL, "list every job, and not just the first 40", flag_switch, &settings.lists_all},
    QUIET_FLAG,
    {.help = "what to assume of the run:"},
    {"--ranks", "N", "so many ranks, each with its own device; the default is 1", flag_count, &settings.ranks,
     .most = MOST_CHECKED_RANKS},
    {"--threads", "N", "for each rank; the default is its share of this machine's CPUs", flag_count,
     &settings.threads, .most = MOST_CHECKED_RANKS},
    {"--device", "WHICH", "auto (default): gpu if this machine has one, else cpu; gpu; cpu", flag_choice,
     &settings.device, device_choices},
    {"--memory-limit", "SIZE", "for each rank's data, as 512M; the default is enough for any job", flag_bytes,
     &settings.memory_limit},
    {"--distribute", "WHEN", "auto (default), always or never, as for quintet run", flag_choice,
     &settings.distribution, distribution_choices},
    {""}};

// Each rank has a device to itself.
static struct cluster assume_cluster(void) {
    bool on_gpu =
        settings.device == DEVICE_AUTO ? gpu_count(&(struct fault){0}) > 0 : settings.device == DEVICE_GPU;
    int own_threads =
        getenv("OMP_NUM_THREADS") ? omp_get_max_threads() : omp_get_num_procs() / settings.ranks;
    int64_t memory = settings.memory_limit ? settings.memory_limit : SIZE_OVERFLOW;
    return (struct cluster){.ranks = settings.ranks,
                            .on_gpu = on_gpu,
                            .devices = settings.ranks,
                            .threads = settings.threads ? settings.threads : (int)max_size(own_threads, 1),
                            .memory = memory,
                            .host_memory = memory,
                            .transport = on_gpu && nccl_is_built_in() ? TRANSPORT_NCCL : TRANSPORT_MPI,
                            .one_node = true};
}

static void warn_of_size(const struct job_record *record, struct least_memory least,
                         const struct cluster *cluster) {
    int64_t backend = size_add(least.arrays, least.work.backend);
    if (least.work.backend == SIZE_OVERFLOW)
        job_warning(record, NULL, "would be too_large with any memory, since it is past a limit of %s",
                    record->schema->kind);
    else if (least.arrays > cluster->host_memory)
        job_warning(record, NULL,
                    "would be too_large: a problem's inputs and outputs take %s, and a rank has %s",
                    strbuf_bytes(least.arrays).text, strbuf_bytes(cluster->host_memory).text);
    else if (backend > cluster->memory)
        job_warning(record, NULL, "may be too_large: a problem takes up to %s on a rank, which has %s",
                    strbuf_bytes(backend).text, strbuf_bytes(cluster->memory).text);
}

// As in a run, the plan says how much the cache takes, which changes the plan.
static void plan(struct forecast *forecast, enum distribution distribution) {
    struct problem_file *problems = forecast->problems;
    struct cluster *cluster = &forecast->cluster;
    problems->most_cache_bytes = cluster->host_memory / 4;
    for (int64_t i = 0; i < problems->job_count; i++)
        problems->jobs[i].unfinished = problems->jobs[i].job.count;
    plan_jobs(problems, *cluster, distribution, forecast->plans);
    cluster->host_memory -= plan_cache_bytes(problems);
    if (!cluster->on_gpu)
        cluster->memory = cluster->host_memory;
    plan_jobs(problems, *cluster, distribution, forecast->plans);
    for (int64_t i = 0; i < problems->job_count; i++) {
        plan_warn_of_chunks(problems, &problems->jobs[i]);
        warn_of_size(&problems->jobs[i], forecast->plans[i].least, cluster);
    }
}

static bool results_can_exist(const struct problem_file *problems) {
    bool can_exist = true;
    for (const struct job_record *record = problems->jobs; record < problems->jobs + problems->job_count;
         record++)
        if (job_result_bytes(record) == SIZE_OVERFLOW)
            can_exist = job_error(record, NULL, "has results of more than 8 EiB, which no file can hold");
    return can_exist;
}

static enum exit_code conclude(const struct problem_file *problems, bool is_sound, struct screening found,
                               bool skips_values) {
    const char *path = problems->path;
    if (!is_sound && problems->faulty_count > 0)
        report_error("%s: a run would refuse it, for faults in %" PRId64 " of %s", path,
                     problems->faulty_count,
                     strbuf_count(problems->faulty_count + problems->job_count, "job").text);
    else if (!is_sound && problems->job_count > 0)
        report_error("%s: a run would refuse it", path);
    if (found.invalid > 0)
        report_error("%s: %s would be invalid", path, strbuf_count(found.invalid, "problem").text);
    if (found.unreadable > 0)
        report_error("%s: %s would fail, for data that cannot be read", path,
                     strbuf_count(found.unreadable, "problem").text);
    if (!is_sound)
        return EXIT_REFUSED;
    if (found.invalid > 0 || found.unreadable > 0)
        return EXIT_INCOMPLETE;
    report_info("%s: no faults%s", path,
                skips_values ? " in names, types and shapes; the values were not read" : "");
    return EXIT_ANSWERED;
}

static bool report_forecast(struct problem_file *problems) {
    struct forecast forecast = {problems, calloc((size_t)problems->job_count, sizeof *forecast.plans),
                                assume_cluster(), settings.memory_limit};
    if (!forecast.plans)
        return report_error("out of memory for the plan");
    plan(&forecast, settings.distribution);
    forecast_report(&forecast, settings.lists_all);
    free(forecast.plans);
    return true;
}

static enum exit_code check(const struct invocation *invocation) {
    if (invocation->operand_count != 1)
        return refuse_usage(invocation, "check takes exactly one problem file");
    struct problem_file problems;
    struct screening found = {0};
    struct reporter reporter = {0};
    reporter_follow_stages(&reporter);
    bool is_sound =
        problem_file_open(&problems, invocation->operands[0], &kind_catalogue, &(struct guard){0});
    is_sound &= results_can_exist(&problems);
    problems.most_cache_bytes = READING_CACHE_BYTES;
    problems.read_threads = problems.inflate_threads =
        (int)min_size(omp_get_max_threads(), MOST_READING_THREADS);
    if (!settings.skips_values)
        is_sound &= screen_values(&problems, &found);
    stage_end();
    reporter_stop(&reporter);
    enum exit_code code = EXIT_REFUSED;
    if (problems.watch && watch_check(problems.watch, EVERY_FILE)) {
        if (problems.job_count > 0)
            is_sound &= report_forecast(&problems);
        problem_file_report_linked(&problems, settings.lists_all);
        code = conclude(&problems, is_sound, found, settings.skips_values);
    }
    problem_file_close(&problems);
    return code;
}

const struct command check_command = {
    .name = "check",
    .summary = "find a problem file's faults, and what a run would need",
    .usage = "quintet check IN [flags]",
    .about = "Reports every fault of the problem file IN, and lists its jobs with the size of their\n"
             "results and the memory that a rank would need. It needs no GPU, and writes nothing.",
    .flags = flags,
    .exits = {{EXIT_ANSWERED, "no faults, though there may be warnings"},
              {EXIT_INCOMPLETE, "a run would start, but some problems would be invalid or could not be read"},
              {EXIT_REFUSED, "bad usage, or a malformed file, which a run would refuse"}},
    .run = check};
