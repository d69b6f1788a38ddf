// --trace: all ranks' timelines, as JSON in the Trace Event Format, which Perfetto opens.
#pragma once

#include "io/h5/output_lock.h"
#include "io/problem/file.h"
#include "runtime/settings.h"

// Whether that file can be written later, and with no loss. It leaves the disk as it was.
bool trace_file_check(const struct run_settings *settings, const struct output_lock *output_lock);

// Collective. Times count from rank 0's start. On rank 0 it returns whether the file was written.
bool trace_file_write(const struct run_settings *settings, struct comm *world, const struct devices *devices,
                      const struct problem_file *problems);
