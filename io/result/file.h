// A result file. All of it is laid out as a draft before any work starts; after that only raw values are
// written, into space that is already reserved, and the texts of causes after it. So a killed run leaves a
// file that opens, and in which every status other than `pending` can be believed.
#pragma once

#include "io/h5/output_lock.h"
#include "io/problem/digest.h"

enum { FORMAT_VERSION = 1 };
enum { RECORD_BYTES = 33 }; // that each problem has besides its outputs

struct provenance {
    const char *version, *command_line, *devices;
    int64_t ranks;
};

// A count of 0 means no shard at all.
struct shard {
    int64_t index, count;
};

struct result_request {
    const struct output_lock *output_lock;
    struct shard shard;
    bool resumes; // the lock's target
    int threads;
    const char *const *old_paths; // whose answers are reused
    int old_count;
};

struct result_file;

// Makes every check that can refuse the file, and writes nothing. It sets each job's `unfinished` and
// `reused`, and for a resumed file its `held` and `seconds`, and adds the statuses of the jobs not left out
// to `earlier`. If it returns NULL it has reported why, or a stop is overdue.
struct result_file *result_file_open(const struct result_request *request, struct problem_file *problems,
                                     int64_t earlier[FINAL_STATUSES]);

// Creates the file, or readies it for resuming. It fails in the same two ways.
bool result_file_begin(struct result_file *file, const struct provenance *provenance);

// Reads problems for their digests, and writes those. It fails as digests_visit does, or after a write has.
bool result_file_record_digests(struct result_file *file, const struct job_record *record,
                                struct range problems);

// Commits, and returns whether everything was written.
bool result_file_close(struct result_file *file);

// From here on there is no HDF5, and one thread may write while another reads and a third commits.

// The first write that fails is reported, and stops the run. No status changes after it.
bool result_file_is_sound(const struct result_file *file);

// The next run of at most `most` unfinished problems of one slice, from `first` on; or none.
struct range result_file_find_unfinished(struct result_file *file, const struct job_record *record,
                                         int64_t first, int64_t most);

// One output, row-major, of `count` problems from `first` on.
void result_file_write(struct result_file *file, const struct job_record *record, int output, int64_t first,
                       int64_t count, const void *data);
void result_file_write_tile(struct result_file *file, const struct job_record *record, int output,
                            int64_t problem, struct tile tile, const void *data);
void result_file_write_blanks(struct result_file *file, const struct job_record *record,
                              struct range problems);

void result_file_write_digests(struct result_file *file, const struct job_record *record,
                               struct range problems, const struct hash *digests);

// Blanks the scalar outputs of those of the problems that the file has as pending.
void result_file_blank_pending(struct result_file *file, const struct job_record *record,
                               struct range problems);

// Notes the statuses of problems whose outputs are all written. They reach the file with the next commit,
// with their causes, which are all about those problems.
void result_file_settle(struct result_file *file, const struct job_record *record,
                        const struct statuses *statuses);

// Syncs the outputs, then writes and syncs their statuses. If the input has changed, they stay `pending`. If
// the file is no longer at its path, or has been overwritten, that counts as a write that failed.
void result_file_commit(struct result_file *file);
