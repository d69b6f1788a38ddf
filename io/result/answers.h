// Reading a result file as the answers to a problem file.
#pragma once

#include "io/result/file.h"

// A job's datasets: its outputs, and then these.
enum {
    RESULT_PARAMETER = MAX_OUTPUTS,
    RESULT_STATUS,
    RESULT_SECONDS,
    RESULT_CAUSE,
    RESULT_DIGEST,
    RESULT_ARRAYS
};

// The input that RESULT_PARAMETER is a copy of, or NO_INPUT.
int copied_input(const struct schema *schema);

struct result_reader;

// It sets each job's `held` if the file is a shard. Returns NULL after reporting why.
struct result_reader *answers_open(const char *path, struct problem_file *problems);
void results_close(struct result_reader *reader); // which may be NULL

// Whether the file records what its input held.
bool answers_have_digest(const struct result_reader *reader);

// Finds whether that is what the problem file holds, by reading it, or for a shard its part. It sets each
// job's `has_all_digests`, and may set its `held`. Returns false after reporting a fault, or if a stop is
// overdue.
bool answers_compare_input(struct result_reader *reader, struct problem_file *problems, int threads,
                           bool *is_same);

// Turns to a job. Returns false after reporting each setting that differs, and each dataset that is missing,
// or of another shape or type.
bool answers_turn_to(struct result_reader *reader, const struct job_record *record);

// These deliver values row-major, and report a failure.
bool answers_read(struct result_reader *reader, int array, struct range problems, void *data);
bool answers_read_tile(struct result_reader *reader, int array, int64_t problem, struct tile tile,
                       void *data);
