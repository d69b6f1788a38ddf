// Writes a problem file, which gets its name only once it is whole. The same calls give the same bytes.
//
// A function that fails says why and returns false. From then on all of them return false without a word, so
// a series of calls needs one check at its end.
#pragma once

#include "core/job.h"

struct problem_writer;

// NULL if the file exists and may not be replaced, is one of the inputs, or cannot be written.
struct problem_writer *problem_writer_open(const char *path, bool replace, char *const *inputs,
                                           int input_count);

// Whether the disk has room for that many more bytes.
bool problem_writer_has_room(struct problem_writer *writer, int64_t bytes);

// Makes the group at record->path, with the kind of record->schema and the options and outputs that the
// record marks as given. Later attributes and datasets go into it; before the first job, into the root.
bool problem_writer_begin_job(struct problem_writer *writer, const struct job_record *record);

bool problem_writer_text(struct problem_writer *writer, const char *name, const char *text);
bool problem_writer_integer(struct problem_writer *writer, const char *name, int64_t value);
bool problem_writer_unsigned(struct problem_writer *writer, const char *name, uint64_t value);
bool problem_writer_real(struct problem_writer *writer, const char *name, double value);

// It needs no closing, and can be filled in any order until the file is published.
struct problem_dataset {
    enum dtype type;
    int64_t offset; // in the file
    int64_t cols;   // its last axis, or 1
};

// Makes a dataset of zeros, and reserves its space. With no axes it is a scalar.
bool problem_writer_dataset(struct problem_writer *writer, const char *name, enum dtype type, int axes,
                            const int64_t *shape, struct problem_dataset *dataset);

// Makes a dataset of texts.
bool problem_writer_texts(struct problem_writer *writer, const char *name, int64_t count, char *const *texts);

// Gives the job, by a hard link, the dataset that an earlier one has under that name.
bool problem_writer_link(struct problem_writer *writer, const char *name, const char *earlier_path);

// Elements [first, first + count), in row-major order.
bool problem_writer_run(struct problem_writer *writer, const struct problem_dataset *dataset, int64_t first,
                        int64_t count, const void *values);

// Syncs the file, and gives it its name. `bytes` gets its size.
bool problem_writer_publish(struct problem_writer *writer, int64_t *bytes);

// Removes the file unless it was published. It takes NULL too.
void problem_writer_close(struct problem_writer *writer);
