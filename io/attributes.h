// The attributes of a result file. Each function returns false after an HDF5 error.
#pragma once

#include "io/hdf.h"
#include "io/result_file.h"

bool attributes_write_root(hid_t file, const struct provenance *provenance);

// The job's kind and options, and the user's own attributes from `from`.
bool attributes_write_job(hid_t to, hid_t from, const struct job_record *record);
