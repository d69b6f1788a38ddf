// Reading a result file as the answers to a problem file. It goes through HDF5, as a user's program would.
#pragma once

#include "io/problem/file.h"

// Besides its outputs, a job's results have these, which are read in the same way.
enum { RESULT_PARAMETER = MAX_OUTPUTS, RESULT_STATUS, RESULT_ARRAYS };

// The input that RESULT_PARAMETER is a copy of, or NO_INPUT.
int copied_input(const struct schema *schema);

struct result_reader;

// It sets each job's `held` if the file is a shard. Returns NULL after reporting why.
struct result_reader *result_reader_open(const char *path, struct problem_file *problems);
void result_reader_close(struct result_reader *reader);

// Of the input that the file was made from; NULL if it records none.
const char *result_reader_digest(const struct result_reader *reader);

// Turns to a job. Returns false after reporting each setting that differs, and each dataset that is missing,
// or of another shape or type.
bool result_reader_turn_to(struct result_reader *reader, const struct job_record *record);

// These deliver values row-major, and report a failure.
bool result_reader_read(struct result_reader *reader, int array, struct range problems, void *data);
bool result_reader_read_tile(struct result_reader *reader, int array, int64_t problem, struct tile tile,
                             void *data);
