// A result file. All of it is laid out under a temporary name before any work starts; after that only raw
// values are written, into space that is already reserved. So a killed run leaves a file that opens, and
// in which every status other than `pending` can be believed.
#pragma once

#include "io/problem_file.h"

enum { FORMAT_VERSION = 1 };

struct provenance {
    const char *version, *command_line, *devices;
    int ranks;
};

struct result_file;

// Reports why if it returns NULL, and has then written nothing.
struct result_file *result_file_create(const char *path, bool replace, struct problem_file *problems,
                                       const struct provenance *provenance);

// Commits, and returns whether everything was written.
bool result_file_close(struct result_file *file);

// The first write that fails is reported. After it, these do nothing, and no status changes any more.
bool result_file_is_sound(const struct result_file *file);

// One output, row-major, of `count` problems from `first` on.
void result_file_write(struct result_file *file, const struct job_record *record, int output, int64_t first,
                       int64_t count, const void *data);
void result_file_write_tile(struct result_file *file, const struct job_record *record, int output,
                            int64_t problem, struct tile tile, const void *data);
void result_file_write_blanks(struct result_file *file, const struct job_record *record, int64_t problem);

// Notes the statuses of problems whose outputs are all written. They reach the file with the next commit.
void result_file_settle(struct result_file *file, const struct job_record *record,
                        const struct verdicts *verdicts);

// Syncs the outputs, then writes and syncs their statuses: now, or if a few seconds have passed.
void result_file_commit(struct result_file *file);
void result_file_commit_if_due(struct result_file *file);
