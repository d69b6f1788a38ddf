#pragma once

#include <time.h>

static inline double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// A deadline as the thread library takes it.
static inline struct timespec clock_after(double seconds) {
    const long second = 1000000000;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long nanoseconds = now.tv_nsec + (long)(seconds * (double)second);
    return (struct timespec){now.tv_sec + nanoseconds / second, nanoseconds % second};
}
