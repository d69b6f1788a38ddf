// Turns text files into a problem file.
#pragma once

#include "io/text/formats.h"
#include "jobs/common/tools/tools.h"

// What the flags say for one kind.
struct import_setup {
    struct job_record record;   // its schema, options and outputs
    const uint64_t *parameters; // the values of its parameter, if they are given
    int64_t parameter_count;
};

struct import_request {
    const char *path;
    bool replace;
    char **inputs; // the files, and after them the second files: none, one for all, or one for each
    int file_count, second_count;
    struct text_settings settings;
    const struct kind *kind; // NULL if each file's format is to decide

    // Whether the kind has a use for every flag.
    bool (*fits)(void *flags, const struct kind *kind);
    // NULL if the flags are wrong for the kind, which is reported the first time.
    const struct import_setup *(*set_up)(void *flags, const struct kind *kind);
    bool has_parameters;
    void *flags;
};

struct import_outcome {
    int64_t jobs, problems, bytes;
};

// Reports the first fault of every file that has one, and then writes nothing.
bool import_files(const struct import_request *request, struct import_outcome *outcome);
