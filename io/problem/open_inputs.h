// The HDF5 objects behind a problem_file. One job's inputs stay open, to keep their chunk caches warm.
#pragma once

#include "io/h5/hdf.h"
#include "io/problem/file.h"

struct open_inputs {
    hid_t file;
    const struct job_record *record;
    struct item items[MAX_INPUTS];
};

// NULL if it can no longer be opened.
const struct item *open_input(struct problem_file *file, const struct job_record *record, int input);
void close_inputs(struct open_inputs *open);
