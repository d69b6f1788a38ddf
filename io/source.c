#include "io/source.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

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
    return phrase_format("is a link to %s%s%s, which is missing", file ? file : "", file ? ":" : "", object);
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

// HDF5 would read a missing source as zeros. These are the places where it looks, in its order.
static bool virtual_source_exists(hid_t dataset, const char *file, const char *object) {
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
    for (int i = 0; i < COUNT_OF(places); i++) {
        hid_t opened = H5Fopen(places[i], H5F_ACC_RDONLY, H5P_DEFAULT);
        if (opened < 0)
            continue;
        struct item source;
        bool found = item_open(&source, opened, object, false);
        item_close(&source);
        H5Fclose(opened);
        return found;
    }
    return false;
}

static bool check_virtual_sources(const struct job_record *record, const char *name, hid_t dataset,
                                  hid_t creation) {
    size_t count = 0;
    H5Pget_virtual_count(creation, &count);
    for (size_t i = 0; i < count; i++) {
        char file[PATH_MAX] = "";
        char object[PATH_MAX] = "";
        H5Pget_virtual_filename(creation, i, file, sizeof file - 1);
        H5Pget_virtual_dsetname(creation, i, object, sizeof object - 1);
        bool numbered = strstr(file, "%b") || strstr(object, "%b"); // as many sources as exist
        if (!numbered && !virtual_source_exists(dataset, file, object))
            return job_error(record, name, "is a virtual dataset whose source %s:%s is missing", file,
                             object);
    }
    return true;
}

bool source_check_storage(const struct job_record *record, const char *name, const struct item *item) {
    if (item->attribute)
        return true;
    hid_t creation = H5Dget_create_plist(item->id);
    bool is_virtual = H5Pget_layout(creation) == H5D_VIRTUAL;
    bool readable = is_virtual ? check_virtual_sources(record, name, item->id, creation)
                               : check_filters(record, name, creation);
    if (!is_virtual && item->elements > 0 && H5Pget_external_count(creation) == 0 &&
        H5Dget_storage_size(item->id) == 0)
        job_warning(record, name, "was never written; it holds only its fill value");
    H5Pclose(creation);
    return readable;
}
