#include "cli/bench/bench.h"

#include "cli/bench/peak.h"
#include "cli/bench/report.h"
#include "jobs/common/tools/tools.h"

#include <fnmatch.h>
#include <stdlib.h>

// Walks the rows that the settings choose.
struct cursor {
    const struct bench_settings *settings;
    bool on_gpu;
    int kind;
    const struct bench_row *row;
};

static bool is_chosen(const struct cursor *cursor) {
    const struct bench_settings *settings = cursor->settings;
    bool named = settings->glob_count == 0;
    for (int i = 0; i < settings->glob_count; i++)
        named |= fnmatch(settings->globs[i], cursor->row->name, 0) == 0;
    enum bench_list usual = cursor->on_gpu ? LIST_GPU : LIST_CPU;
    return named && cursor->row->lists & (settings->huge ? LIST_HUGE : usual);
}

static bool next_row(struct cursor *cursor) {
    for (; kinds[cursor->kind]; cursor->kind++, cursor->row = NULL) {
        const struct bench_table *table = tools_of(kinds[cursor->kind])->bench;
        if (!table->rows || !(cursor->settings->kinds >> cursor->kind & 1))
            continue;
        for (cursor->row = cursor->row ? cursor->row + 1 : table->rows; cursor->row->name; cursor->row++)
            if (is_chosen(cursor))
                return true;
    }
    return false;
}

// About a quarter of a second's worth, given the time of one run.
static int repeats_for(const struct bench_settings *settings, double seconds) {
    if (settings->repeats > 0)
        return settings->repeats;
    if (settings->huge || seconds > 2)
        return 1;
    return seconds < 0.01 ? 25 : (int)max_size(3, (int64_t)(0.25 / seconds));
}

static int compare_seconds(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool time_case(struct bench_case *bench, const struct bench_settings *settings,
                      struct bench_result *result) {
    double times[MAX_BENCH_REPEATS];
    double latest = 0;
    if (!settings->huge && !bench_case_run(bench, &latest))
        return false;
    for (bool last = false; !last; times[result->repeats++] = latest) {
        last = result->repeats + 1 >= repeats_for(settings, latest);
        if (last)
            bench_case_spoil(bench);
        if (!bench_case_run(bench, &latest))
            return false;
    }
    qsort(times, (size_t)result->repeats, sizeof *times, compare_seconds);
    result->seconds = (times[(result->repeats - 1) / 2] + times[result->repeats / 2]) / 2;
    return true;
}

static struct bench_work work_of(int kind, const struct bench_row *row, bool on_gpu) {
    const struct bench_table *table = tools_of(kinds[kind])->bench;
    return table->work ? table->work(row, on_gpu) : (struct bench_work){0, PEAK_COPY, 1};
}

static struct bench_result run_row(struct comm *world, struct backend *backend, const struct cursor *cursor) {
    const struct kind *kind = kinds[cursor->kind];
    struct bench_row row = bench_row_shrunk(tools_of(kind)->bench, *cursor->row, cursor->settings->shrink);
    struct bench_result result = {
        .kind = kind->schema.kind, .row = row, .work = work_of(cursor->kind, &row, backend->is_gpu)};
    struct bench_case bench;
    if (bench_case_open(&bench, backend, world, cursor->kind, row) &&
        time_case(&bench, cursor->settings, &result))
        bench_case_verify(&bench);
    result.outcome = bench.outcome;
    result.work.operations *= (double)row.count;
    result.bytes = (double)row.count * (double)job_output_bytes(bench.job);
    for (int input = 0; input < MAX_INPUTS; input++)
        result.bytes += (double)array_bytes(&bench.job->inputs[input]) *
                        (bench.job->inputs[input].batched ? (double)row.count : 1);
    bench_case_close(&bench);
    return result;
}

static enum exit_code run_rows(struct comm *world, struct devices *devices,
                               const struct bench_settings *settings) {
    struct backend *backend = &devices->backend;
    const struct cursor start = {settings, backend->is_gpu};
    bool needed[PEAKS] = {0};
    for (struct cursor cursor = start; next_row(&cursor);)
        needed[PEAK_COPY] = needed[work_of(cursor.kind, cursor.row, backend->is_gpu).peak] = true;
    if (!needed[PEAK_COPY]) {
        report_error("none of the rows for %s matches; see quintet bench --help",
                     settings->huge ? "--huge" : rank_device_name(devices, world->rank));
        return EXIT_REFUSED;
    }

    struct bench_report report = {.prints = world->rank == ROOT, .json = settings->json};
    for (int peak = 0; peak < PEAKS; peak++)
        if (needed[peak])
            report.peaks[peak] = peak_measure(backend, world, (enum peak)peak, settings->shrink);
    bench_report_start(&report, devices);
    int64_t failures = 0;
    for (struct cursor cursor = start; next_row(&cursor);) {
        struct bench_result result = run_row(world, backend, &cursor);
        bench_report_row(&report, &result);
        failures += result.outcome.result == BENCH_FAILED;
    }
    bench_report_end(&report);
    if (failures > 0)
        report_error("%s failed", strbuf_count(failures, "row").text);
    return failures > 0 ? EXIT_INCOMPLETE : EXIT_ANSWERED;
}

enum exit_code run_bench(struct comm *world, const struct bench_settings *settings) {
    struct devices devices;
    if (!devices_open(&devices, world, settings->device))
        return EXIT_REFUSED;
    bool connected = devices_connect(&devices, world, settings->transport, world->size > 1);
    enum exit_code code = connected ? run_rows(world, &devices, settings) : EXIT_REFUSED;
    devices_close(&devices);
    return code;
}
