#include "io/source.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { DEEPEST_VIEW = 8 };

struct phrase link_failure(hid_t group, const char *name) {
    struct phrase unreadable = hdf_unreadable();
    H5L_info_t link;
    char value[2 * PATH_MAX] = "";
    if (H5Lget_info(group, name, &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD)
        return unreadable;
    H5Lget_val(group, name, value, sizeof value - 2, H5P_DEFAULT);
    const char *file = NULL;
    const char *object = value;
    if (link.type == H5L_TYPE_EXTERNAL)
        H5Lunpack_elink_val(value, link.u.val_size, NULL, &file, &object);
    return phrase_format("is a link to %s%s%s, which %s", file ? file : "", file ? ":" : "", object,
                         strstr(unreadable.text, "too many links")
                             ? "leads to too many more links, as a cycle does"
                             : "is missing");
}

bool source_open(const struct job_record *record, hid_t group, const char *name, bool may_be_attribute,
                 struct item *item) {
    bool has_attribute = may_be_attribute && H5Aexists(group, name) > 0;
    if (item_open(item, group, name, false)) {
        if (has_attribute)
            item_close(item);
        return !has_attribute ||
               job_error(record, name, "is given both as an attribute and as a dataset; keep one");
    }
    if (H5Lexists(group, name, H5P_DEFAULT) > 0) {
        hid_t object = H5Oopen(group, name, H5P_DEFAULT);
        if (object < 0)
            return job_error(record, name, "%s", link_failure(group, name).text);
        H5Oclose(object);
    }
    return !has_attribute || item_open(item, group, name, true) ||
           job_error(record, name, "cannot be opened: %s", hdf_cause().text);
}

static const char *describe_other(hid_t type) {
    switch (H5Tget_class(type)) {
    case H5T_STRING:
        return "text";
    case H5T_COMPOUND:
        return H5Tget_nmembers(type) == 2 && H5Tget_member_class(type, 0) == H5T_FLOAT ? "complex numbers"
                                                                                       : "compound records";
    case H5T_VLEN:
        return "lists of varying length";
    case H5T_ARRAY:
        return "an array type";
    case H5T_REFERENCE:
        return "references";
    case H5T_OPAQUE:
        return "opaque bytes";
    default:
        return "complex numbers, or another type that is unknown";
    }
}

static bool is_boolean_enum(hid_t type) {
    return H5Tget_class(type) == H5T_ENUM && H5Tget_nmembers(type) == 2 && H5Tget_size(type) == 1;
}

bool source_describe(const struct job_record *record, const char *name, const struct item *item,
                     struct source *source) {
    *source = (struct source){.present = true, .attribute = item->attribute, .axes = item->axes};
    memcpy(source->shape, item->shape, sizeof source->shape);
    H5T_class_t class = H5Tget_class(item->type);
    size_t bits = 8 * H5Tget_size(item->type);
    if (class != H5T_FLOAT && class != H5T_INTEGER && class != H5T_ENUM && class != H5T_BITFIELD)
        return job_error(record, name, "holds %s; it must hold real numbers or integers",
                         describe_other(item->type));
    if (bits > 64)
        return job_error(record, name,
                         "holds %zu-bit numbers, which would be rounded; save it with at most 64 bits", bits);
    if (item->axes == 0 && item->elements == 0)
        return job_error(record, name, "has no shape and no value");
    if (item->elements > SIZE_OVERFLOW / 8)
        return job_error(record, name, "has shape %s, which is more than 2^60 elements",
                         phrase_shape(item->axes, item->shape).text);

    if (class == H5T_FLOAT) {
        source->type = bits <= 32 ? DTYPE_F32 : DTYPE_F64;
        source->half_precision = bits < 32;
    } else if (class == H5T_BITFIELD) { // Julia's booleans
        source->type = bits < 32 ? DTYPE_I32 : DTYPE_U64;
        source->bitfield = true;
    } else if (is_boolean_enum(item->type) || H5Tget_sign(item->type) == H5T_SGN_2) {
        source->type = bits <= 32 ? DTYPE_I32 : DTYPE_I64;
    } else {
        source->type = bits <= 32 ? DTYPE_U32 : DTYPE_U64;
    }
    return true;
}

static bool check_filters(const struct job_record *record, const char *name, hid_t creation) {
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char filter_name[64] = "";
        size_t parameters = 0;
        H5Z_filter_t filter = H5Pget_filter2(creation, (unsigned)i, NULL, &parameters, NULL,
                                             sizeof filter_name, filter_name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return job_error(record, name,
                             "needs the HDF5 filter %s (number %d), which is not installed; save it with "
                             "gzip or without compression",
                             filter_name, filter);
    }
    return true;
}

// An input that is being checked.
struct inquiry {
    const struct job_record *record;
    const char *name;
    const struct guard *guard;
};

static bool is_unguarded(const struct inquiry *inquiry, const char *file) {
    const struct guarded *guarded = guard_find(inquiry->guard, file);
    return !guarded || job_error(inquiry->record, inquiry->name, "lies in %s, which %s would replace",
                                 guarded->path, guarded->content);
}

// HDF5 would read a missing source as zeros. These are the places where it looks, in its order.
static hid_t open_source_file(hid_t dataset, const char *file) {
    char own_file[PATH_MAX] = "";
    char beside[2 * PATH_MAX];
    H5Fget_name(dataset, own_file, sizeof own_file);
    const char *slash = strrchr(own_file, '/');
    const char *relative = file[0] == '/' ? strrchr(file, '/') + 1 : file;
    snprintf(beside, sizeof beside, "%.*s%s", slash ? (int)(slash - own_file + 1) : 0, own_file, relative);
    const char *places[] = {strcmp(file, ".") == 0 ? own_file
                            : file[0] == '/'       ? file
                                                   : beside,
                            beside, relative};
    hid_t opened = H5I_INVALID_HID;
    for (int i = 0; i < COUNT_OF(places) && opened < 0; i++)
        opened = H5Fopen(places[i], H5F_ACC_RDONLY, H5P_DEFAULT);
    return opened;
}

static bool check_dataset(const struct inquiry *inquiry, hid_t dataset, int depth);

static bool check_virtual_sources(const struct inquiry *inquiry, hid_t dataset, hid_t creation, int depth) {
    size_t count = 0;
    H5Pget_virtual_count(creation, &count);
    bool readable =
        depth < DEEPEST_VIEW ||
        job_error(inquiry->record, inquiry->name,
                  "is a virtual dataset whose sources form a cycle, or are nested more than %d deep",
                  DEEPEST_VIEW);
    for (size_t i = 0; i < count && readable; i++) {
        char file[PATH_MAX] = "";
        char object[PATH_MAX] = "";
        H5Pget_virtual_filename(creation, i, file, sizeof file - 1);
        H5Pget_virtual_dsetname(creation, i, object, sizeof object - 1);
        if (strstr(file, "%b") || strstr(object, "%b")) // as many sources as exist
            continue;
        hid_t opened = open_source_file(dataset, file);
        struct item source = {0};
        readable = opened >= 0 && item_open(&source, opened, object, false)
                       ? check_dataset(inquiry, source.id, depth + 1)
                       : job_error(inquiry->record, inquiry->name,
                                   "is a virtual dataset whose source %s:%s is missing", file, object);
        item_close(&source);
        H5Fclose(opened);
    }
    return readable;
}

static bool check_dataset(const struct inquiry *inquiry, hid_t dataset, int depth) {
    char file[PATH_MAX] = "";
    H5Fget_name(dataset, file, sizeof file);
    hid_t creation = H5Dget_create_plist(dataset);
    bool readable =
        is_unguarded(inquiry, file) &&
        (H5Pget_layout(creation) == H5D_VIRTUAL ? check_virtual_sources(inquiry, dataset, creation, depth)
                                                : check_filters(inquiry->record, inquiry->name, creation));
    for (int i = 0; readable && i < H5Pget_external_count(creation); i++)
        readable = H5Pget_external(creation, (unsigned)i, sizeof file - 1, file, NULL, NULL) < 0 ||
                   is_unguarded(inquiry, file);
    H5Pclose(creation);
    return readable;
}

bool item_is_never_written(const struct item *item) {
    if (item->attribute || item->elements == 0 || H5Dget_storage_size(item->id) > 0)
        return false;
    hid_t creation = H5Dget_create_plist(item->id);
    bool lies_elsewhere = H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0;
    H5Pclose(creation);
    return !lies_elsewhere;
}

bool source_check_storage(const struct job_record *record, const char *name, const struct item *item,
                          const struct guard *guard) {
    if (item_is_never_written(item))
        job_warning(record, name, "was never written; it holds only its fill value");
    return item->attribute || check_dataset(&(struct inquiry){record, name, guard}, item->id, 0);
}
