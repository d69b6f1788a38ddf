// What a kind supplies for `quintet bench`: its rows, and what each stands for. The kind's generator makes a
// row's problems, and its verifier checks the results.
#pragma once

#include "jobs/common/tools/generator.h"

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

// Those of an elimination over GF(p).
enum {
    BENCH_DENSE,    // uniform, and far enough from square to have full rank
    BENCH_SQUARE,   // uniform, and so checked by a plain elimination
    BENCH_LOW_RANK, // half the rank, with scattered pivot columns, dependent rows and zero rows
    BENCH_BANDED,   // a narrow band, with its rows shuffled
    BENCH_FACTORED, // square and dense; the determinant vouches for the elimination, so it does without the
                    // form
    BENCH_PRIMES,   // one such matrix, modulo as many primes below the row's as it has problems
    BENCH_PACKED,   // as the first, in a_bits
    BENCH_PACKED_RANK,  // square, and its last 64 columns depend on the others; the rank vouches likewise
    BENCH_INTEGER_DET,  // over the integers, with as many values around 0 as the row's modulus
    BENCH_INTEGER_SOLVE // the same with a right-hand side
};

// A row's problems. Their inputs must come in the types that the kind computes in.
struct bench_problems {
    struct gen_spec spec;
    struct bench_row row;
    // The value of an input that is a parameter, or its largest if the spec fills it. It starts as the
    // modulus.
    uint64_t parameter;
    bool is_exact; // so there is none, and these bound every input
    struct magnitudes magnitudes;

    // Outputs that are known by construction, and must be just so. They vouch for what the verifier cannot
    // check in time.
    struct array_spec known[MAX_OUTPUTS];
    bool recomputes;            // the verifier may take any time, and must leave nothing unchecked
    enum status allowed_status; // besides `ok`, whose promises it must still keep
    unsigned host_outputs; // a bit for each that goes to the host, though the kind could leave it on a GPU
};

// For a fill of the table's own.
static inline const struct bench_problems *bench_problems_of(const struct gen_instance *instance) {
    return (const struct bench_problems *)instance->spec;
}

enum peak { PEAK_COPY, PEAK_F64, PEAK_F32, PEAK_INT8, PEAK_BITS, PEAKS };

// What one problem needs by the textbook algorithm, with a multiplication and an addition counted apart.
struct bench_work {
    double operations;
    enum peak peak;
    int products;     // of the peak's type, for one of the problem's
    const char *unit; // if not NULL, the operations are these, and have no peak
};

struct bench_table {
    const struct bench_row *rows; // ended by one without a name

    // Plans the spec, and sets the job's options. False after reporting that there are no such problems.
    bool (*describe)(const struct bench_row *row, struct bench_problems *problems);

    // NULL if moving the arrays is all that counts.
    struct bench_work (*work)(const struct bench_row *row, bool on_gpu);

    // Divides the row's sizes by up to `factor`. NULL for rows of matrices.
    struct bench_row (*shrink)(struct bench_row row, int64_t factor);
};
