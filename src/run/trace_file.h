// --trace: all ranks' timelines, as JSON in the Trace Event Format, which Perfetto opens.
#pragma once

#include "io/claim.h"
#include "io/problem_file.h"
#include "run/devices.h"

// Whether that file can be written later, and is not the result file. It leaves the disk as it was.
bool trace_file_check(const char *path, const struct claim *claim);

// Collective. Times count from rank 0's `start`. On rank 0 it returns whether the file was written.
bool trace_file_write(const char *path, struct comm *world, const struct devices *devices,
                      const struct problem_file *problems, double start);
