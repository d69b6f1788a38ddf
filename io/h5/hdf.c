#include "io/h5/hdf.h"

#include "io/h5/big.h"
#include "io/h5/chunks.h"
#include "io/h5/complex.h"
#include "io/h5/plain.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static struct strbuf last_cause;

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *error, void *cause) {
    static const char marker[] = "error message = '";
    const char *system_text = strstr(error->desc, marker);
    if (depth == 0 && system_text) {
        system_text += strlen(marker);
        *(struct strbuf *)cause = strbuf_format("%.*s", (int)strcspn(system_text, "'"), system_text);
    } else if (depth == 0) {
        *(struct strbuf *)cause = strbuf_format("%.*s", (int)strcspn(error->desc, "\n"), error->desc);
    }
    return 0;
}

static herr_t note_failure(hid_t stack, void *cause) {
    errno = 0;
    *(struct strbuf *)cause = strbuf_format("no cause given");
    return H5Ewalk2(stack, H5E_WALK_UPWARD, keep_innermost, cause);
}

void hdf_start_thread(void) {
    H5dont_atexit(); // its clean-up crashes on a file that could not be closed
    H5Eset_auto2(H5E_DEFAULT, note_failure, &last_cause);
}

#ifdef H5_HAVE_PARALLEL
// Started after MPI, it would make MPI calls of its own, and have MPI_Finalize run that clean-up.
__attribute__((constructor)) static void start_before_mpi(void) {
    hdf_start_thread();
}
#endif

bool hdf_lacked_memory(void) {
    return errno == ENOMEM || strstr(last_cause.text, "memory allocation failed");
}

struct strbuf hdf_cause(void) {
    return hdf_lacked_memory() ? strbuf_format("out of memory") : last_cause;
}

struct strbuf hdf_unreadable(void) {
    if (hdf_lacked_memory()) // which a damaged size can bring about too
        return strbuf_format("cannot be read: HDF5 is out of memory, or the file is damaged");
    return strbuf_format("cannot be read by HDF5 %d.%d.%d (%s); the file is damaged, or was saved in a later "
                         "format, as with libver=\"latest\"",
                         H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE, hdf_cause().text);
}

hid_t hdf_native_type(enum dtype type) {
    const hid_t types[] = {
        [DTYPE_F32] = H5T_NATIVE_FLOAT,  [DTYPE_F64] = H5T_NATIVE_DOUBLE, [DTYPE_I32] = H5T_NATIVE_INT32,
        [DTYPE_U32] = H5T_NATIVE_UINT32, [DTYPE_I64] = H5T_NATIVE_INT64,  [DTYPE_U64] = H5T_NATIVE_UINT64,
        [DTYPE_U8] = H5T_NATIVE_UINT8};
    return dtype_is_text(type)      ? hdf_big_type(type)
           : dtype_is_complex(type) ? hdf_complex_type(type)
                                    : types[type];
}

hid_t hdf_text_type(void) {
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

hid_t hdf_file_access(void) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Pget_mdc_config(access, &cache);
    cache.initial_size = cache.min_size = 64 * KIB;
    cache.max_size = MIB;
    H5Pset_mdc_config(access, &cache);
    return access;
}

static bool is_matlab_file(const char *path) {
    char start[sizeof "MATLAB"] = "";
    FILE *file = fopen(path, "rb");
    bool is_matlab = file && fread(start, sizeof start - 1, 1, file) == 1 && strcmp(start, "MATLAB") == 0;
    if (file)
        fclose(file);
    return is_matlab;
}

// HDF5's words for the common causes mean little to a user.
static struct strbuf why_not_open(const char *path) {
    struct strbuf cause = hdf_cause();
    if (strstr(cause.text, "truncated file"))
        return strbuf_format("it is cut short; its copying or its writer did not finish");
    if (strstr(cause.text, "temporarily unavailable") || strstr(cause.text, "already open for write"))
        return strbuf_format("its writer has not closed it");
    if (!strstr(cause.text, "signature not found"))
        return cause;
    return strbuf_format(is_matlab_file(path)
                             ? "it is a MAT-file from before version 7.3; save it with -v7.3"
                             : "it is empty, or in another format; quintet import converts text files");
}

// HDF5 keeps all sources of a virtual dataset open.
static void allow_most_open_files(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

hid_t hdf_open_for_reading(const char *path) {
    allow_most_open_files();
    hid_t access = hdf_file_access();
    H5Pset_cache(access, 0, 10007, 64 * MIB,
                 1.0);                // for small inputs, and the sources of virtual ones
    H5Pset_sieve_buf_size(access, 0); // reading ahead would only waste strided tiles' time
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, access);
    if (file < 0)
        report_error("%s: cannot be opened as an HDF5 file: %s", path, why_not_open(path).text);
    H5Pclose(access);
    return file;
}

int hdf_descriptor(hid_t file) {
    hid_t access = H5Fget_access_plist(file);
    void *handle = NULL;
    bool is_plain = H5Pget_driver(access) == H5FD_SEC2 && H5Fget_vfd_handle(file, access, &handle) >= 0;
    H5Pclose(access);
    return is_plain ? *(int *)handle : -1;
}

hid_t hdf_links_with_parents(void) {
    hid_t creation = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(creation, 1);
    H5Pset_char_encoding(creation, H5T_CSET_UTF8);
    return creation;
}

static bool take_over(struct item *item, hid_t id, bool attribute) {
    *item = (struct item){.id = id, .attribute = attribute};
    if (item->id < 0)
        return false;
    item->type = attribute ? H5Aget_type(item->id) : H5Dget_type(item->id);
    item->space = attribute ? H5Aget_space(item->id) : H5Dget_space(item->id);
    hsize_t shape[MAX_AXES];
    item->axes = (int)max_size(0, H5Sget_simple_extent_dims(item->space, shape, NULL));
    item->elements = H5Sget_simple_extent_type(item->space) != H5S_NULL;
    for (int axis = 0; axis < item->axes; axis++) {
        item->shape[axis] = shape[axis] < SIZE_OVERFLOW ? (int64_t)shape[axis] : SIZE_OVERFLOW;
        item->elements = size_mul(item->elements, item->shape[axis]);
    }
    return true;
}

bool item_open(struct item *item, hid_t group, const char *name, bool attribute) {
    if ((attribute ? H5Aexists(group, name) : H5Lexists(group, name, H5P_DEFAULT)) <= 0)
        return take_over(item, H5I_INVALID_HID, attribute);
    return attribute ? take_over(item, H5Aopen(group, name, H5P_DEFAULT), true)
                     : item_open_expected(item, group, name);
}

bool item_open_expected(struct item *item, hid_t group, const char *name) {
    return take_over(item, H5Dopen2(group, name, H5P_DEFAULT), false);
}

bool item_open_uncached(struct item *item, hid_t group, const char *name) {
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, 1, 0, 1.0);
    bool is_open = take_over(item, H5Dopen2(group, name, access), false);
    H5Pclose(access);
    return is_open;
}

void item_close(struct item *item) {
    item->offset = 0;
    if (item->id <= 0)
        return;
    chunk_cache_close(item->cache);
    H5Sclose(item->space);
    H5Tclose(item->type);
    if (item->attribute)
        H5Aclose(item->id);
    else
        H5Dclose(item->id);
    item->id = H5I_INVALID_HID;
}

// HDF5 keeps the names of both sorts of source in a heap, which no other dataset has.
bool item_may_lie_elsewhere(const struct item *item) {
    H5O_info_t info;
    if (item_is_plain(item))
        return false;
    return H5Oget_info2(item->id, &info, H5O_INFO_META_SIZE) < 0 || info.meta_size.obj.heap_size > 0;
}

bool item_read_all(const struct item *item, hid_t memory_type, void *data) {
    if (item_is_plain(item))
        return plain_read(item, memory_type, 0, item->elements, data);
    if (item->attribute)
        return H5Aread(item->id, memory_type, data) >= 0;
    return H5Dread(item->id, memory_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0;
}

void item_reclaim(const struct item *item, hid_t memory_type, void *data) {
    H5Dvlen_reclaim(memory_type, item->space, H5P_DEFAULT, data);
}

// HDF5 converts a bitfield only to another bitfield. Complex numbers are converted afterwards.
static hid_t memory_type_for(const struct item *item, enum dtype type) {
    if (dtype_is_complex(type))
        return item->type;
    if (H5Tget_class(item->type) != H5T_BITFIELD)
        return hdf_native_type(type);
    return dtype_size(type) == 4 ? H5T_NATIVE_B32 : H5T_NATIVE_B64;
}

static bool read_box(const struct item *item, hid_t type, const hsize_t *start, const hsize_t *count,
                     void *data) {
    if (item->cache) { // no type in memory is narrower than the file's, so the values convert in place
        size_t elements = 1;
        for (int axis = 0; axis < item->axes; axis++)
            elements *= count[axis];
        return chunk_cache_read(item, start, count, data) &&
               H5Tconvert(item->type, type, elements, data, NULL, H5P_DEFAULT) >= 0;
    }
    // A memory space of the same shape lets HDF5 map chunks without visiting every element.
    hid_t memory = H5Screate_simple(item->axes, count, NULL);
    bool read = H5Sselect_hyperslab(item->space, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
                H5Dread(item->id, type, memory, item->space, H5P_DEFAULT, data) >= 0;
    H5Sclose(memory);
    return read;
}

static bool read_attribute_run(const struct item *item, hid_t type, int64_t first, int64_t count,
                               void *data) {
    int64_t size = (int64_t)H5Tget_size(type);
    char *all = calloc((size_t)item->elements, (size_t)size);
    bool read = all && item_read_all(item, type, all);
    if (read)
        memcpy(data, all + first * size, (size_t)(count * size));
    free(all);
    return read;
}

struct run_box box_of_run(int axes, const int64_t *shape, int64_t first, int64_t count) {
    struct run_box box = {.elements = 1};
    bool whole = true; // along the last axes; then comes part of one more
    for (int axis = axes - 1; axis >= 0; first /= shape[axis--]) {
        int64_t index = first % shape[axis];
        int64_t extent = whole ? min_size(shape[axis] - index, count / box.elements) : 1;
        box.start[axis] = (hsize_t)index;
        box.count[axis] = (hsize_t)extent;
        whole &= extent == shape[axis];
        box.elements *= extent;
    }
    return box;
}

static bool read_run(const struct item *item, hid_t type, int64_t first, int64_t count, void *data) {
    if (count == 0)
        return true;
    if (item_is_plain(item))
        return plain_read(item, type, first, count, data);
    if (count == item->elements && !item->cache)
        return item_read_all(item, type, data);
    if (item->attribute)
        return read_attribute_run(item, type, first, count, data);
    for (int64_t done = 0, size = (int64_t)H5Tget_size(type); done < count;) {
        struct run_box box = box_of_run(item->axes, item->shape, first + done, count - done);
        if (!read_box(item, type, box.start, box.count, (char *)data + done * size))
            return false;
        done += box.elements;
    }
    return true;
}

bool item_read_run(const struct item *item, enum dtype type, int64_t first, int64_t count, void *data) {
    if (dtype_is_words(type))
        return item_read_big(item, type, first, count, data);
    return read_run(item, memory_type_for(item, type), first, count, data) &&
           (!dtype_is_complex(type) || complex_from_stored(item->type, type, count, data));
}

bool item_read_run_as_stored(const struct item *item, int64_t first, int64_t count, void *data) {
    return read_run(item, item->type, first, count, data);
}

bool item_read_tile(const struct item *item, enum dtype type, int64_t slab, struct tile tile, void *data) {
    hsize_t start[MAX_AXES];
    hsize_t count[MAX_AXES];
    int leading = item->axes - 2;
    if (dtype_is_words(type) || item_is_plain(item)) {
        bool is_read = true;
        for (int64_t i = 0; is_read && i < tile.rows; i++)
            is_read = item_read_run(item, type,
                                    (slab * item->shape[leading] + tile.row + i) * item->shape[leading + 1] +
                                        tile.col,
                                    tile.cols, (char *)data + i * tile.cols * dtype_size(type));
        return is_read;
    }
    memcpy(start + leading, (hsize_t[]){(hsize_t)tile.row, (hsize_t)tile.col}, 2 * sizeof *start);
    memcpy(count + leading, (hsize_t[]){(hsize_t)tile.rows, (hsize_t)tile.cols}, 2 * sizeof *count);
    for (int axis = leading - 1; axis >= 0; slab /= item->shape[axis--]) {
        start[axis] = (hsize_t)(slab % item->shape[axis]);
        count[axis] = 1;
    }
    return read_box(item, memory_type_for(item, type), start, count, data) &&
           (!dtype_is_complex(type) || complex_from_stored(item->type, type, tile.rows * tile.cols, data));
}
