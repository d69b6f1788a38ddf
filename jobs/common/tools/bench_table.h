// What a kind supplies for `quintet bench`: its rows, how to make their inputs, and how to check their
// results.
#pragma once

#include "core/job.h"

// The lists that a row is in.
enum bench_list { LIST_GPU = 1, LIST_CPU = 2, LIST_HUGE = 4, LIST_BOTH = LIST_GPU | LIST_CPU };

struct bench_row {
    const char *name;
    enum bench_list lists;
    int64_t count, rows, cols;
    enum dtype type;
    int variant; // the kind's own
    uint64_t modulus;
    int64_t inner; // a third size, or 0
};

enum { BENCH_EXCLUSIVE = 1, BENCH_REVERSE = 2 }; // the variants of a scan
enum { BENCH_RUN = 16384 };                      // elements that a thread makes or checks at a time

enum peak { PEAK_COPY, PEAK_F64, PEAK_F32, PEAK_INT8, PEAKS };

// What one problem needs by the textbook algorithm, with a multiplication and an addition counted apart.
struct bench_work {
    double operations;
    enum peak peak;
    int products;     // of the peak's type, for one of the problem's
    const char *unit; // if not NULL, the operations are these, and have no peak
};

struct bench_case;

struct bench_table {
    const struct bench_row *rows;       // ended by one without a name
    bool resident_outputs[MAX_OUTPUTS]; // those that a lone rank can leave in back-end memory
    unsigned resident_batch_outputs;    // a bit for each that a batch can leave there
    bool has_host_inputs;               // the kind's work starts on the host

    // Divides the row's sizes by up to `factor`. NULL for rows of matrices.
    struct bench_row (*shrink)(struct bench_row row, int64_t factor);

    // Fills in the sources and options, as a file would.
    void (*describe)(const struct bench_row *row, struct job_record *record);
    struct bench_work (*work)(const struct bench_row *row, bool on_gpu);

    // One line of an input: a row of it, counting on through all problems. Safe from any thread.
    void (*generate)(const struct bench_row *row, int input, int64_t line, void *data);
    // Instead, for a kind whose inputs are vectors, and whose lines are thus elements.
    void (*generate_run)(const struct bench_row *row, int input, int64_t first, int64_t count, void *data);

    // Checks this rank's results on the host, without the kernels, and calls bench_case_fail if they are
    // wrong.
    void (*verify)(struct bench_case *bench);
};

// A dataset of `axes` axes per problem, for `describe`.
static inline struct source bench_source(const struct bench_row *row, enum dtype type, int axes) {
    if (row->count == 1)
        return (struct source){.present = true, .type = type, .axes = axes, .shape = {row->rows, row->cols}};
    return (struct source){
        .present = true, .type = type, .axes = axes + 1, .shape = {row->count, row->rows, row->cols}};
}
