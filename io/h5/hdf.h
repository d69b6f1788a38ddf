// HDF5 as the rest of io/ uses it. An item is a dataset or an attribute, since users may give either.
#pragma once

#include "core/job.h"

#include <hdf5.h>

// Makes HDF5 keep errors for hdf_cause instead of printing them. That setting is per thread.
void hdf_start_thread(void);

// The innermost cause of the last failure, in HDF5 or of an allocation since.
struct strbuf hdf_cause(void);
bool hdf_lacked_memory(void); // whether that is the cause

// "cannot be read by HDF5 1.10.8 (cause); ...", for an object whose description does not parse.
struct strbuf hdf_unreadable(void);

hid_t hdf_native_type(enum dtype type);

// Of UTF-8 texts of any length. The caller closes it.
hid_t hdf_text_type(void);

// File access with a metadata cache that stays small. Jobs are visited in turn, and the default one would
// take the misses as a reason to keep half a GiB of them in memory. The caller closes it.
hid_t hdf_file_access(void);

// Negative after saying why.
hid_t hdf_open_for_reading(const char *path);

// That of an open file; or -1, if HDF5 does not read it through just one.
int hdf_descriptor(hid_t file);

// For creating a group with UTF-8 names and any missing parents. The caller closes it.
hid_t hdf_links_with_parents(void);

struct chunk_cache;

struct item {
    hid_t id, type, space;
    bool attribute;
    int axes;
    int64_t shape[MAX_AXES];
    int64_t elements;          // 0 for a null dataspace too
    struct chunk_cache *cache; // or NULL
    int descriptor;            // with the next, only of a plain one; see plain.h
    int64_t offset;
};

static inline bool item_is_plain(const struct item *item) {
    return item->offset > 0;
}

static inline bool item_is_open(const struct item *item) {
    return item->id > 0 || item_is_plain(item);
}

// Where a contiguous dataset's values lie in its file; otherwise negative.
static inline int64_t item_offset(const struct item *item) {
    return item_is_plain(item) ? item->offset : (int64_t)H5Dget_offset(item->id);
}

struct run_box {
    hsize_t start[MAX_AXES], count[MAX_AXES];
    int64_t elements;
};

// The largest box with which elements [first, first + count) of an array start, in C order.
struct run_box box_of_run(int axes, const int64_t *shape, int64_t first, int64_t count);

// False if there is no such attribute, or no such dataset.
bool item_open(struct item *item, hid_t group, const char *name, bool attribute);

// For datasets. The first is quicker unless there is none, and the second is to get a cache of ours.
bool item_open_expected(struct item *item, hid_t group, const char *name);
bool item_open_uncached(struct item *item, hid_t group, const char *name);

void item_close(struct item *item);

// False unless the dataset has virtual sources or external raw storage. It is far cheaper than its creation
// list.
bool item_may_lie_elsewhere(const struct item *item);

// Reads elements [first, first + count) in the file's order, converted by HDF5. The type is complex if the
// item is, and only then.
bool item_read_run(const struct item *item, enum dtype type, int64_t first, int64_t count, void *data);

// The same, in the type that it has in the file.
bool item_read_run_as_stored(const struct item *item, int64_t first, int64_t count, void *data);

// Reads a tile of the last two axes; `slab` counts the matrices before its own.
bool item_read_tile(const struct item *item, enum dtype type, int64_t slab, struct tile tile, void *data);

// Reads all of it as `memory_type`.
bool item_read_all(const struct item *item, hid_t memory_type, void *data);

// Frees the variable-length parts of what item_read_all read.
void item_reclaim(const struct item *item, hid_t memory_type, void *data);
