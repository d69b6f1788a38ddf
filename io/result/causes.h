// Why problems have no answer: one table of bounded size in each result file.
//
// It has no name in any group, so it cannot clash with a job, and scripts that list a file do not meet it. A
// root attribute says where it lies. Its head and each record carry a check, so a torn record reads as a free
// one, and a file that another program has rewritten as one without a table.
#pragma once

#include "io/h5/hdf.h"

#define CAUSES_ATTRIBUTE "quintet_causes"

// As the file holds it. It explains only those of its problems that have its status, and where records
// overlap, the one of fewer problems stands.
struct stored_cause {
    uint64_t job;          // cause_job_key
    struct range problems; // none in a free record
    uint8_t status;
    char text[223];
    uint64_t check;
};

struct cause_table {
    int64_t offset, room; // a file without a table has no room
    int64_t used;         // every record from here on is free
    struct stored_cause *records;
};

uint64_t cause_job_key(const char *path);

// Lays out an empty table in a file that holds so many problems, as one of so many shards, or of 0.
// Returns false after an HDF5 error.
bool cause_table_create(struct cause_table *table, hid_t file, int64_t problems, int64_t shards);

// The table must be freed whatever its creation or reading returns.
void cause_table_free(struct cause_table *table);

// The rest return 0, or an error's number.

// `file` is the one at `path`.
int cause_table_read(struct cause_table *table, hid_t file, const char *path);

// Drops the cause if the table is full, or if its job, one of `jobs`, has had its share.
int cause_table_add(struct cause_table *table, int descriptor, const struct stored_cause *cause,
                    int64_t jobs);

// Frees the job's records of the statuses that resuming takes up.
int cause_table_forget_retried(struct cause_table *table, int descriptor, const char *job_path);
