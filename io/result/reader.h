// The one reader of result files: their root attributes, and then a job at a time. It goes through HDF5, as a
// user's program would, and a run may still be writing the file.
//
// A result file describes itself, which is all that show and merge need. answers.c holds it against a problem
// file, for verifying and resuming.
#pragma once

#include "io/h5/heap.h"
#include "io/h5/plain.h"
#include "io/result/columns.h"
#include "io/result/release_0_1.h"

enum { CAUSE_WINDOW = 4096 }; // the most problems whose causes are read at a time

struct result_reader {
    const char *path;
    const struct catalogue *catalogue;
    hid_t file;
    struct plain_file plain;
    struct digest digest;         // of the input; empty if none is recorded
    struct provenance provenance; // a text that is missing is NULL
    struct shard shard;
    struct range *held; // in a shard: per job, in the order of their paths
    int64_t held_count;
    char **job_paths; // once they are listed
    int64_t job_count;
    struct old_causes old_causes;        // once they are read
    const struct problem_file *problems; // that it is held against, or NULL

    // Of the open job.
    struct job_record record; // with the result file as its place
    hid_t group;
    bool has[RESULT_ARRAYS];          // a link of that name, once the kind is known
    int64_t addresses[RESULT_ARRAYS]; // for item_open_plain
    struct item items[RESULT_ARRAYS];
    char **causes; // the last that were read
    int64_t cause_count;
    bool is_refused; // for a dataset's storage, which has been reported
};

// Whether an open file was written by a run or a merge, of whatever release.
bool is_result_file(hid_t file);

// Whether a root attribute of this name is the file's own, rather than a root job's.
bool results_own_attribute(const char *name, bool is_shard);

// Returns NULL after reporting why it is no result file that can be `used`, as in "resumed". If `used` is
// NULL, it needs no digest.
struct result_reader *results_open(const char *path, const char *used, const struct catalogue *catalogue);

// These report why they fail.
bool results_list_jobs(struct result_reader *reader, bool follows_links);
bool results_list_own_jobs(struct result_reader *reader); // by all links, and as many as its header has
bool results_read_causes(struct result_reader *reader);

// Whether it is a shard that has the digests of the other shards' problems too; see digest_may_be_outline.
static inline bool results_have_all_digests(const struct result_reader *reader) {
    return reader->digest.is_outline && reader->shard.count > 0 && reader->shard.index == 0;
}

// Which problems of the job at that place in the file it has room for, and whether the job has those.
bool results_find_held(const struct result_reader *reader, int64_t index, struct job_record *record);

// Closes the job before, and takes the record's word for this one. False if there is no such group.
bool results_open_job(struct result_reader *reader, const struct job_record *record);

// The same for a listed job. Its kind and size come from the file, and a fault is reported.
bool results_open_listed_job(struct result_reader *reader, int64_t index);

// Opens the statuses, and gives the record their shape as its batch's. False if they are not as quintet
// writes them.
bool results_take_grid(struct result_reader *reader);

// The kind that the open job names, or NULL. A record without a kind gets it. The caller frees `name`.
const struct schema *results_find_kind(struct result_reader *reader, char **name);

// False if the open job has no such dataset, or if it is refused: external raw storage could be any local
// file.
bool results_open_dataset(struct result_reader *reader, const char *name, struct item *item);
bool results_open_array(struct result_reader *reader, int array);
const char *results_array_name(const struct result_reader *reader, int array); // NULL if the kind lacks it

// "FILE:/JOB: NAME is no longer as quintet laid it out", unless the job is refused already. Returns false.
bool results_refuse_changed(const struct result_reader *reader, const char *name);

// "FILE:/JOB: NAME cannot be read: cause". Returns false.
bool report_unreadable(const struct job_record *place, const char *name);

// Into the record. False if they are not as quintet writes them.
bool results_read_seconds(struct result_reader *reader);

// For a job whose statuses are open. A code that is no status reads as `pending`, and a cause that is not
// known as NULL. The causes may be left out, and last until the next call. Read them before the outputs, or a
// run that is still going could make an unwritten output look like an answer.
bool results_read_statuses(struct result_reader *reader, struct range problems, uint8_t *status_codes,
                           const char **causes);

void results_free_causes(struct result_reader *reader);

// Zeros where none is recorded.
bool results_read_digests(struct result_reader *reader, struct range problems, struct hash *digests);

// To another file, whose heap that is, and in which problem 0's lies at `origin`. It returns false after
// reporting a fault in reading, and sets `error` after one in writing.
bool results_copy_causes(struct result_reader *reader, struct range problems, struct text_heap *heap,
                         int64_t origin, int *error);

// A job's kind and options as its results record them. Users' programs go by these, so verifying, resuming
// and merging all refuse results whose record has been spoilt. An option that the results lack has its
// default, since it may be newer than they are.
struct result_settings {
    const struct schema *schema;
    int64_t order, options[MAX_OPTIONS];
    unsigned outputs; // a bit for each that the option `outputs` names, or all bits if it is absent
};

// These are about the open job, and report each fault.
bool results_read_settings(struct result_reader *reader, struct result_settings *settings);

// Whether it has the settings of the same job in the shard `other_path`.
bool results_settings_agree(struct result_reader *reader, const struct result_settings *other,
                            const char *other_path);

// Whether it has those of the problem file's job that it was opened with.
bool results_settings_fit(struct result_reader *reader);
