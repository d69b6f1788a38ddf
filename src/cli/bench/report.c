#include "cli/bench/report.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const peak_names[PEAKS] = {[PEAK_COPY] = "copy",
                                              [PEAK_F64] = "dgemm",
                                              [PEAK_F32] = "sgemm",
                                              [PEAK_INT8] = "int8",
                                              [PEAK_BITS] = "bits"};

static const char *const result_names[] = {
    [BENCH_PASSED] = "verified", [BENCH_SKIPPED] = "skipped", [BENCH_FAILED] = "failed"};

// A row's speed, in the terms of the peak that leaves it the least room.
struct speed {
    enum peak peak;
    double rate, share;
    const char *unit;
};

static struct speed speed_against(const struct bench_report *report, enum peak peak, double rate,
                                  int products) {
    double best = report->peaks[peak];
    return (struct speed){peak, rate, best > 0 ? rate * products / best : 0, peak == PEAK_COPY ? "B" : "op"};
}

static struct speed speed_of(const struct bench_report *report, const struct bench_result *result) {
    struct bench_work work = result->work;
    struct speed computing =
        speed_against(report, work.peak, work.operations / result->seconds, work.products);
    struct speed moving = speed_against(report, PEAK_COPY, result->bytes / result->seconds, 1);
    return work.unit || moving.share > computing.share ? moving : computing;
}

static struct strbuf strbuf_rate(struct speed speed) {
    int power = speed.rate >= 1e12 ? 2 : speed.rate >= 1e9 ? 1 : 0;
    return strbuf_format("%.2f %c%s/s", speed.rate / (double[]){1e6, 1e9, 1e12}[power], "MGT"[power],
                         speed.unit);
}

// With the comma that follows it.
static void print_json_text(const char *key, const char *text) {
    printf("\"%s\": \"", key);
    for (const unsigned char *letter = (const unsigned char *)text; *letter; letter++) {
        // A text that was cut short may end within a UTF-8 sequence, so only ASCII goes out as it is.
        if (*letter < ' ' || *letter > '~' || *letter == '"' || *letter == '\\')
            printf("\\u%04x", *letter);
        else
            putchar(*letter);
    }
    printf("\", ");
}

static void start_json(const struct bench_report *report, const struct devices *devices) {
    printf("{");
    print_json_text("version", QUINTET_VERSION);
    print_json_text("device", devices->backend.is_gpu ? "gpu" : "cpu");
    print_json_text("because", devices->reason.text);
    print_json_text("hardware", devices_summary(devices).text);
    printf("\"ranks\": %d, \"threads\": %d,\n \"ceilings\": {", devices->ranks, devices->backend.threads);
    for (int peak = 0, printed = 0; peak < PEAKS; peak++)
        if (report->peaks[peak] > 0)
            printf("%s\"%s\": %.6g", printed++ ? ", " : "", peak_names[peak], report->peaks[peak]);
    printf("},\n \"rows\": [\n");
}

static void start_table(const struct bench_report *report, const struct devices *devices) {
    devices_report(devices);
    printf("ceilings:");
    for (int peak = 0, printed = 0; peak < PEAKS; peak++)
        if (report->peaks[peak] > 0)
            printf("%s %s %s", printed++ ? "," : "", peak_names[peak],
                   strbuf_rate(speed_against(report, (enum peak)peak, report->peaks[peak], 1)).text);
    printf("\n\n%-24s  %-21s  %4s  %10s  %14s  %-18s  %s\n", "row", "size", "runs", "time (ms)", "rate",
           "share of ceiling", "result");
}

void bench_report_start(const struct bench_report *report, const struct devices *devices) {
    if (!report->prints)
        return;
    (report->json ? start_json : start_table)(report, devices);
    fflush(stdout);
}

static void print_json_row(const struct bench_report *report, const struct bench_result *result) {
    const struct bench_row *row = &result->row;
    printf(" %s{", report->rows ? "," : " ");
    print_json_text("name", row->name);
    print_json_text("kind", result->kind);
    print_json_text("result", result_names[result->outcome.result]);
    if (result->outcome.result == BENCH_PASSED) {
        struct speed speed = speed_of(report, result);
        printf("\"seconds\": %.6g, \"repeats\": %d, \"operations\": %.6g, \"bytes\": %.0f, ", result->seconds,
               result->repeats, result->work.operations, result->bytes);
        print_json_text("ceiling", peak_names[speed.peak]);
        printf("\"rate\": %.6g, \"share\": %.6g, ", speed.rate, speed.share);
        if (result->work.unit)
            print_json_text("operation", result->work.unit);
    } else {
        print_json_text("reason", result->outcome.reason.text);
    }
    if (row->modulus)
        printf("\"modulus\": %" PRIu64 ", ", row->modulus);
    if (row->inner)
        printf("\"inner\": %" PRId64 ", ", row->inner);
    printf("\"count\": %" PRId64 ", \"rows\": %" PRId64 ", \"cols\": %" PRId64 "}\n", row->count, row->rows,
           row->cols);
}

static void print_table_row(const struct bench_report *report, const struct bench_result *result) {
    const struct bench_row *row = &result->row;
    struct strbuf size = row->count > 1 ? strbuf_format("%" PRId64 " of ", row->count) : (struct strbuf){""};
    strbuf_append(&size, "%" PRId64 "x%" PRId64, row->rows, row->cols);
    if (row->inner)
        strbuf_append(&size, "x%" PRId64, row->inner);
    printf("%-24s  %-21s  ", row->name, size.text);
    if (result->outcome.result != BENCH_PASSED) {
        printf("%s: %s\n", result_names[result->outcome.result], result->outcome.reason.text);
        return;
    }
    struct speed speed = speed_of(report, result);
    if (result->work.unit)
        speed = (struct speed){.rate = result->work.operations / result->seconds, .unit = result->work.unit};
    struct strbuf share = strbuf_format("%5.1f%% of %s", 100 * speed.share, peak_names[speed.peak]);
    if (speed.peak != PEAK_COPY && result->work.products > 1)
        strbuf_append(&share, "/%d", result->work.products);
    printf("%4d  %10.3f  %14s  %-18s  %s\n", result->repeats, 1e3 * result->seconds, strbuf_rate(speed).text,
           speed.share > 0 ? share.text : "", result_names[BENCH_PASSED]);
}

void bench_report_row(struct bench_report *report, const struct bench_result *result) {
    if (!report->prints)
        return;
    (report->json ? print_json_row : print_table_row)(report, result);
    fflush(stdout);
    report->rows++;
}

void bench_report_end(const struct bench_report *report) {
    if (report->prints && report->json)
        printf("]}\n");
    fflush(stdout);
}
