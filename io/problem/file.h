// A problem file: its jobs, and their inputs. Only one thread may be inside io/ at a time.
#pragma once

#include "core/job.h"
#include "core/statuses.h"
#include "io/h5/output_lock.h"
#include "io/h5/watch.h"

#define MOST_INPUT_BYTES ((int64_t)1 << 46) // of one file; an array counts for each job that has it

// How the file learns of the kinds.
struct catalogue {
    const struct schema *(*schema)(int kind); // NULL for the one past the last
    bool (*validate)(struct job_record *record);
};

struct open_inputs;

struct problem_file {
    const char *path;
    const struct catalogue *catalogue;
    struct job_record *jobs; // in the order of their paths
    int64_t job_count;
    // These are not among those. Only the inputs that can still be read are present.
    struct job_record *faulty_jobs;
    int64_t faulty_count;
    int read_threads; // that a reader may use, where cores would otherwise be idle
    int inflate_threads;
    int64_t most_cache_bytes; // for the chunks of the job being read
    double digest_seconds;
    struct watch *watch; // once the file is open
    struct open_inputs *open;
};

// Finds and validates every job, reporting every fault. No part of it may lie in a guarded file.
// It also fails, without a word, if a stop is overdue. Whatever this returns, the file lists the sound
// jobs that were found, and must be closed.
bool problem_file_open(struct problem_file *file, const char *path, const struct catalogue *catalogue,
                       const struct guard *guard);

// The same, for describing the file: what job_objection reports does not count as a fault.
bool problem_file_open_to_show(struct problem_file *file, const char *path,
                               const struct catalogue *catalogue);
void problem_file_close(struct problem_file *file);

// Names the other files that the jobs draw on, or only the first few.
void problem_file_report_linked(const struct problem_file *file, bool lists_all);

// Bytes of cache for a job's chunked inputs: with the least, each chunk is read about once.
struct cache_need {
    int64_t least, wanted;
};

struct cache_need job_cache_need(const struct job_record *record);

// What the readers deliver counts only if a later watch_check_reads passes.
// They deliver values row-major, in the input's type. They reject a problem that has a value that
// does not convert exactly, or that cannot be read, and leave zeros in its place.

// The input of all the problems of `statuses`, or just one copy if they share it.
void problem_file_read(struct problem_file *file, const struct job_record *record, int input,
                       struct statuses *statuses, void *data);

// Part of the input of the one problem of `statuses`. Returns whether that problem is still open.
bool problem_file_read_tile(struct problem_file *file, const struct job_record *record, int input,
                            struct tile tile, struct statuses *statuses, void *data);
