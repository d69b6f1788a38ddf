// A job's labels that are datasets: those named user_NAME, of numbers or texts, whose shapes broadcast to the
// batch's. Problem files and result files have them alike.
#pragma once

#include "io/h5/hdf.h"
#include "io/h5/output_lock.h"

struct label {
    char *name;
    struct item item;
    struct source source;
    struct grid shape; // without the axis that a column-major language adds to a vector
    axis_set varies;
    hid_t type; // in which its values are delivered
};

// Opens each in turn, by name. The visitor closes it, and returns false to fail the whole. One whose values
// are not to be had is passed over.
bool labels_visit(const struct job_record *record, hid_t group,
                  bool (*visit)(void *context, struct label *label), void *context);

// For a job that is being validated: warns of those that are passed over, and tells the watch of the files
// that the others draw on.
void labels_check(const struct job_record *record, hid_t group, const struct guard *guard);

void label_close(struct label *label);

// One of numbers, as that type; or as float64, if it has to be decoded.
bool label_read(const struct label *label, enum dtype type, struct range slabs, void *values);

// Returns false after an HDF5 error.
bool labels_copy(hid_t to, hid_t from, const struct job_record *record);
