// What the parts of a file view share.
#pragma once

#include "io/result/causes.h"
#include "io/result/header.h"
#include "io/result/view/file_view.h"

struct view_state {
    const struct catalogue *catalogue;
    struct problem_file problems; // or the next three
    struct result_header header;
    struct cause_table causes; // those of the most problems first
    char **job_paths;

    // Of the open job.
    const struct job_record *record; // in a problem file
    const struct source *parameter;  // of that
    hid_t group;
    struct item status, items[MOST_FIELDS];
    struct view_block block;
    struct {
        const struct view_field *field;
        uint8_t status;
        void *data;
    } array;
};

void view_close_job(struct file_view *view);

// "FILE:/JOB: NAME cannot be read: cause". Returns false.
bool view_report_unreadable(const struct file_view *view, const char *name);

// These return false after an HDF5 error, or for lack of memory.
bool notes_read(struct file_view *view);
void notes_free(struct job_view *job);
