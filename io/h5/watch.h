// Noticing that a problem file, or a file that its jobs draw on, has changed since it was first opened.
// HDF5's locks do not prevent that: cp ignores them, and HDF5 itself truncates a file before it locks it.
#pragma once

#include "core/job.h"

struct watch;

// Besides the problem file, which always counts, a range stands for linked files: job_record.files, or this.
#define EVERY_FILE ((struct range){0, INT64_MAX})

// The problem file is known by its descriptor, so it may be renamed or replaced. With a negative one it is
// known by its path. Returns NULL after saying why.
struct watch *watch_start(const char *path, int descriptor);
void watch_end(struct watch *watch);

// Call it as soon as HDF5 has opened a file by this path, which it will do again at will. The file matters
// only if this is also called between the two that follow. The watch may be NULL.
void watch_file(struct watch *watch, const char *path);
void watch_begin_job(struct watch *watch);
struct range watch_end_job(struct watch *watch);

// The paths of the files that matter, other than the problem file; NULL after the last. Start `place` at 0.
const char *watch_next_file(const struct watch *watch, int64_t *place);

// Any thread may call the rest.

// Call it after reading.
void watch_note_read(struct watch *watch, struct range files);

// Whether what was read from these files can be trusted. It looks only at those that were read since it last
// looked, so a file may change once it is done with. The first change is reported and requests a stop, and
// from then on every check fails.
bool watch_check_reads(struct watch *watch, struct range files);

// The same, but it looks at all of these.
bool watch_check(struct watch *watch, struct range files);

// For a change that shows in another way.
void watch_report_change(struct watch *watch);

bool watch_has_failed(const struct watch *watch);

// The path of any file that has changed, or NULL. It reports nothing.
const char *watch_find_change(struct watch *watch);
