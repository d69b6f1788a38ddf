// Turns text files into a problem file.
#pragma once

#include "cli/authoring.h"
#include "io/text/file.h"
#include "io/text/formats.h"
#include "jobs/common/tools/tools.h"

enum { MOST_DESCRIBED = 20 }; // jobs in the summary

struct import_request {
    char **files;
    int file_count;
    struct texts second_files; // none, one for all, or one for each
    char *coefficients;        // if the files are the terms of one family; or NULL
    struct text_settings settings;
    enum text_format second_format;
    const char *encoding;    // or NULL
    const struct kind *kind; // NULL if each file's format is to decide
    struct kept_flags kept;
    struct number_list parameters; // the moduli or capacities, if they are given
};

struct import_target {
    struct new_file *file;
    bool is_sound;  // until a file fails; those after it are only checked
    bool is_broken; // the writer has failed too
    struct import_setup {
        struct job_record record; // what the flags say for a kind; it has its schema once it has been tried
        bool is_sound;
    } setups[MOST_KINDS];
};

// One file on its way in.
struct import_file {
    struct import_target *target;
    const struct number_list *parameters;
    const char *path;
    char *job_path;
    enum text_format format;
    const struct kind *kind;
    bool is_kind_assumed;
    const struct job_record *record; // its schema, options and outputs
};

// import.c: opens the file and adds each input to it. Reports the first fault of every input that has one.
bool import_files(const struct import_request *request, struct new_file *file);

// jobs.c: each reports what is wrong. `second` is NULL if there is none.
bool import_matrices(const struct import_file *file, const struct parsed_matrix *first,
                     const struct parsed_matrix *second);
bool import_family(const struct import_file *file, const struct parsed_matrix *terms, int term_count,
                   const struct parsed_matrix *coefficients, const struct parsed_matrix *second);
bool import_items(const struct import_file *file, struct items *items,
                  const struct parsed_matrix *second); // it reorders the instances

// What the flags say of the job that a file was meant for.
struct handover {
    const char *out;
    const struct kind *kind;
    const struct number_list *parameters;
    bool is_second;
};

// handover.c: names the format, and gives the Python that reads it. Returns false.
bool refuse_foreign(const struct handover *handover, const struct file_bytes *file,
                    const struct foreign_format *format);

// names.c: a job's path for each file: its stem, with folders and then the extension where stems are equal.
// NULL after reporting why not.
char **import_names_make(char *const *files, int count);
void import_names_free(char **names, int count);
