// All that reads the forms which only release 0.1 wrote.
#pragma once

#include "io/h5/hdf.h"

#define OLD_CAUSES_ATTRIBUTE "quintet_causes"

struct result_reader;

// Its causes lie in one table without a name, which that root attribute locates.
struct old_causes {
    int64_t count;
    struct old_cause *records; // those of the most problems first
};

// A file without a sound table has none. Returns 0, or an error's number. The caller frees the records.
int old_causes_read(struct old_causes *causes, hid_t file, const char *path);

// Sets the texts of those of the job's problems that it explains.
void old_causes_find(const struct old_causes *causes, const char *job_path, struct range problems,
                     const uint8_t *status_codes, const char **texts);

// Its results have whole numbers where a job's fractions now call for reals, and call the problems with
// fractions invalid. This makes the job what it was then, if the file is such.
void results_recall_whole_values(const struct result_reader *reader, struct job_record *record);
