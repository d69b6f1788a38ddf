// What identifies a problem file's content: its jobs' paths, kinds, options, shapes, types and values.
#pragma once

#include "io/problem/file.h"

struct digest {
    char text[33];
};

// Returns false if memory is short, which it reports, or if a stop is overdue.
bool digest_compute(struct problem_file *file, int threads, struct digest *digest);
