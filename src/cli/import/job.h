// Making jobs of what a text file holds.
#pragma once

#include "cli/import/import.h"
#include "io/problem/writer.h"

struct import_target {
    struct problem_writer *writer;
    bool is_sound;  // until a file fails; those after it are only checked
    bool is_broken; // the writer has failed too
    struct import_outcome *outcome;
};

// One file on its way in.
struct import_file {
    struct import_target *target;
    const char *path;
    char *job_path;
    enum text_format format;
    const struct kind *kind;
    bool is_kind_assumed;
    const struct import_setup *setup;
};

// Each reports what is wrong. `second` is NULL if there is none.
bool import_matrices(const struct import_file *file, const struct parsed_matrix *first,
                     const struct parsed_matrix *second);
bool import_items(const struct import_file *file, struct items *items); // it reorders the instances

// For those two.

// The index of the input with that name, or with NULL of the parameter; -1 if there is none.
int import_input(const struct schema *schema, const char *name);

// The kind's options, and its parameter if the flags give that.
struct job_record import_record(const struct import_file *file, char *job_path);

// Validates the record as a run will. If the target is sound, it then makes the job's group, a dataset for
// each source, and the parameters that the flags give.
bool import_begin_job(const struct import_file *file, struct job_record *record,
                      struct problem_dataset datasets[MAX_INPUTS]);
