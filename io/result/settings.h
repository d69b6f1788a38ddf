// A job's kind and options as its results record them. Readers go by these, so verifying, resuming and
// merging all refuse results whose record has been spoilt.
#pragma once

#include "io/h5/hdf.h"
#include "io/problem/file.h"

// An option that the results lack has its default, since it may be newer than they are.
struct result_settings {
    const struct schema *schema;
    int64_t order, options[MAX_OPTIONS];
    unsigned outputs; // a bit for each that the option `outputs` names, or all bits if it is absent
};

// These report each fault. `place` gives the result file and the job's path.

bool result_settings_read(struct result_settings *settings, hid_t group, const struct job_record *place,
                          const struct catalogue *catalogue);

// Whether the group has the settings of the same job in the shard `other_path`.
bool result_settings_agree(const struct result_settings *other, const char *other_path, hid_t group,
                           const struct job_record *place, const struct catalogue *catalogue);

// Whether the group, which lies in `result_path`, has the settings of a job of the problem file.
bool result_settings_fit(hid_t group, const char *result_path, const struct job_record *record,
                         const struct catalogue *catalogue);
