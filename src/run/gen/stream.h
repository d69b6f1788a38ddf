// Fills a dataset with generated values, on all threads and in bounded memory.
#pragma once

#include "io/problem_writer.h"
#include "run/gen/jobs.h"

// Adds what it writes to `written_bytes`, as the progress of the current stage. Unless a stop is requested,
// it reports why it fails.
bool stream_input(struct problem_writer *writer, const struct problem_dataset *dataset,
                  const struct sweep_job *job, int input, int64_t *written_bytes);
