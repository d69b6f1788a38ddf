// How `quintet import` gives a kind what a text file holds.
#pragma once

#include "core/job.h"
#include "core/schema.h"

enum import_content { CONTENT_NONE, CONTENT_MATRIX, CONTENT_EXACT_MATRIX, CONTENT_ITEMS };

struct importer {
    const char *summary;             // for --help
    enum import_content default_for; // files with this content are of this kind, unless flags say otherwise

    // A kind takes either a matrix from each file, and perhaps one from a second file...
    const char *input, *second_input;
    enum number_need need;
    bool takes_complex;
    bool takes_vectors;      // in `input`
    bool is_square;          // `input` must be
    const char *axis_option; // optional: it becomes 0 for a table with a header, whose columns are series
    // Both come as sources with two axes. This makes vectors of those that are.
    void (*shape)(struct source *first, struct source *second, const struct job_record *record);
    // Optional: modulo 2 alone, this takes the place of `input`, and the option beside it gets the columns.
    const char *packed_input;
    // Optional: under --coefficients, these two take the place of `input`.
    const char *terms_input, *coefficients_input;

    // ...or lists of items, whose capacity is its parameter. A second file then has a number for each item.
    const char *values_input, *weights_input;

    // Optional: what a value of its parameter should have been, or NULL if it will do.
    const char *(*parameter_fault)(uint64_t value);
};

// A `shape` that makes a vector of each single row or column.
void import_shape_vectors(struct source *first, struct source *second, const struct job_record *record);

// One for a matrix and its right-hand sides, in a kind with the option `rhs`.
void import_shape_system(struct source *a, struct source *b, const struct job_record *record);

// The same for a family, whose coefficients have a column for each term.
void import_shape_family(struct source *terms, struct source *coefficients, struct source *b,
                         const struct job_record *record);
