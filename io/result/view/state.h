// What the parts of a survey share.
#pragma once

#include "io/result/causes.h"
#include "io/result/header.h"
#include "io/result/view/file_view.h"

struct survey_state {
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
    struct block block;
    struct {
        const struct field *field;
        uint8_t status;
        void *data;
    } array;
};

void survey_close_job(struct survey *survey);

// "FILE:/JOB: NAME cannot be read: cause". Returns false.
bool survey_report_unreadable(const struct survey *survey, const char *name);

// These return false after an HDF5 error, or for lack of memory.
bool notes_read(struct survey *survey);
void notes_free(struct surveyed_job *job);
