// What the peers' programs share. Each takes `ROWS COLS NUMBERS COUNT`, where NUMBERS is f32, f64, i64 or a
// modulus, checks its own result, and prints its median time in seconds.
#pragma once

#include "util/clock.h"
#include "util/draws.h"

#include <stdio.h>
#include <stdlib.h>

static inline void require(bool condition, const char *complaint) {
    if (!condition) {
        fprintf(stderr, "%s\n", complaint);
        exit(EXIT_FAILURE);
    }
}

static inline void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count, size);
    require(memory != NULL, "out of memory");
    return memory;
}

static inline int compare_seconds(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// After a warm-up: three runs or half a second's worth, but no further run after four seconds. Both calls
// return only when their work is done, and `restore` is not timed.
static inline double median_seconds(void (*restore)(void *), void (*run)(void *), void *context) {
    enum { MOST_RUNS = 25 };
    double times[MOST_RUNS];
    restore(context);
    run(context);
    int runs = 0;
    for (double total = 0; runs < MOST_RUNS && total < (runs < 3 ? 4 : 0.5); total += times[runs++]) {
        restore(context);
        double start = clock_seconds();
        run(context);
        times[runs] = clock_seconds() - start;
    }
    qsort(times, (size_t)runs, sizeof *times, compare_seconds);
    return (times[(runs - 1) / 2] + times[runs / 2]) / 2;
}
