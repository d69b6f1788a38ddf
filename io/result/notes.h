// A job's options and its user's attributes, as values.
#pragma once

#include "io/problem/labels.h"
#include "io/result/view.h"

// Of the view's open job, whose group and record these are. False after an HDF5 error, or for lack of memory.
bool notes_read(struct file_view *view, hid_t group, const struct job_record *record);
void notes_free(struct job_view *job);

// Some of a label's values, as a note without a name. It must be freed whatever this returns.
bool note_read_label(struct note *note, const struct label *label, struct range slabs);
void note_free(struct note *note);
enum dtype label_shown_type(const struct label *label);

// The type in which the item's numbers are shown.
enum dtype shown_type(const struct item *item);
