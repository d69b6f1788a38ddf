// What the parts of the result file's code share.
#pragma once

#include "io/h5/heap.h"
#include "io/result/columns.h"
#include "io/result/layout.h"

#include <pthread.h>
#include <stdatomic.h>

#define STATUS_WINDOW (4 * KIB) // statuses are read so many at a time, since a job may have billions

struct settled;
struct reuse;

struct result_file {
    struct result_request request;
    struct problem_file *problems;
    struct digest digest;
    struct reuse *reuse; // until the file is begun, or NULL
    bool lacks_columns;  // of causes or digests
    int descriptor;
    atomic_bool sound;
    pthread_mutex_t lock;            // of the next three
    struct settled *oldest, *newest; // not yet committed
    struct text_heap heap;           // of the causes
    int64_t heap_end;                // as far as the superblock has it
    bool is_begun;
    struct { // something that this run has written, by which to tell that the file is still its own
        int64_t offset, bytes;
        uint8_t data[sizeof(struct job_seconds)];
    } mark;
    struct job_offsets offsets[];
};

static inline struct job_offsets *offsets_of(struct result_file *file, const struct job_record *record) {
    return &file->offsets[record - file->problems->jobs];
}

struct scalar_places result_scalar_places(struct result_file *file, const struct job_record *record);

// Takes 0 or an error's number, and returns whether the file is still sound.
bool result_check(struct result_file *file, int error);

void result_mark(struct result_file *file, int64_t offset, const void *data, int64_t bytes);

void result_write_at(struct result_file *file, int64_t offset, const void *data, int64_t bytes);
void result_fill(struct result_file *file, int64_t offset, int64_t bytes, uint8_t byte);

// The two halves of resuming: the checks, and making `too_large` and `failed` problems pending again,
// without their causes. The second also blanks the scalars of all that are pending.
bool result_reopen(struct result_file *file, int64_t earlier[FINAL_STATUSES]);
void result_reset_unfinished(struct result_file *file);

// Between those, for a file that lacks columns. Unless a stop is overdue, it reports why it fails.
bool result_upgrade(struct result_file *file);
