#pragma once

#include "base/job.h"
#include "base/verdicts.h"

// The element at fault, as "a[7,2,2]" with the indices that HDF5 shows; or "" if the cause names no input.
struct phrase cause_place(const struct job_record *record, const struct cause *cause);
