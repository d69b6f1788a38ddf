// A benchmark's results on standard output, as a table or as JSON, a line at a time. Rank 0 alone prints.
#pragma once

#include "cli/bench/case.h"
#include "runtime/devices.h"

struct bench_report {
    bool prints, json;
    double peaks[PEAKS]; // 0 if not measured
    int rows;            // so far
};

struct bench_result {
    const char *kind;
    struct bench_row row;
    struct bench_outcome outcome;
    int repeats;
    double seconds;         // the median
    struct bench_work work; // of all its problems
    double bytes;           // of their inputs and outputs
};

void bench_report_start(const struct bench_report *report, const struct devices *devices);
void bench_report_row(struct bench_report *report, const struct bench_result *result);
void bench_report_end(const struct bench_report *report);
