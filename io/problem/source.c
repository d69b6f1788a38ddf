#include "io/problem/source.h"

#include "core/big.h"
#include "io/h5/complex.h"
#include "io/problem/numbers.h"
#include "io/problem/options.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_TEXT = 1024 };

static bool is_marked(hid_t object, const char *name, const char *mark) {
    return H5Aexists_by_name(object, name, mark, H5P_DEFAULT) > 0;
}

bool matlab_saved(hid_t group, const char *name) {
    return is_marked(group, name, "MATLAB_class");
}

bool matlab_is_sparse(hid_t group, const char *name) {
    return is_marked(group, name, "MATLAB_sparse");
}

static bool is_unsigned_dataset(const struct item *item) {
    return !item->attribute && !item_is_plain(item) && H5Tget_class(item->type) == H5T_INTEGER &&
           H5Tget_sign(item->type) == H5T_SGN_NONE;
}

static bool is_char_array(const struct item *item) {
    char *class = is_unsigned_dataset(item) ? text_of(item->id, "MATLAB_class", true) : NULL;
    bool is_char = class && strcmp(class, "char") == 0;
    free(class);
    return is_char;
}

const char *matlab_disguise(const struct item *item) {
    if (!is_unsigned_dataset(item) || !matlab_saved(item->id, "."))
        return NULL;
    if (is_marked(item->id, ".", "MATLAB_empty"))
        return "an empty MATLAB array, which save stores as its dimensions";
    if (is_marked(item->id, ".", "MATLAB_object_decode"))
        return "a MATLAB object, such as a string in double quotes";
    return is_char_array(item) ? "text" : NULL;
}

char *matlab_text(const struct item *item) {
    uint32_t codes[LONGEST_TEXT];
    if (item->elements > LONGEST_TEXT || !is_char_array(item))
        return NULL;
    int64_t length = is_marked(item->id, ".", "MATLAB_empty") ? 0 : item->elements;
    char *text = item_read_run(item, DTYPE_U32, 0, length, codes) ? calloc((size_t)length + 1, 1) : NULL;
    for (int64_t i = 0; text && i < length; i++)
        text[i] = (char)(codes[i] < 128 ? codes[i] : '?');
    return text;
}

struct strbuf link_failure(hid_t group, const char *name) {
    struct strbuf unreadable = hdf_unreadable();
    H5L_info_t link;
    char value[2 * PATH_MAX] = "";
    if (H5Lget_info(group, name, &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD)
        return unreadable;
    H5Lget_val(group, name, value, sizeof value - 2, H5P_DEFAULT);
    const char *file = NULL;
    const char *object = value;
    if (link.type == H5L_TYPE_EXTERNAL)
        H5Lunpack_elink_val(value, link.u.val_size, NULL, &file, &object);
    return strbuf_format("is a link to %s%s%s, which %s", file ? file : "", file ? ":" : "", object,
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
        return H5Tget_nmembers(type) == 2
                   ? "compound records, but not two packed floats of one type named r and i, or real and imag"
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
        return "a type that is unknown";
    }
}

static bool is_boolean_enum(hid_t type) {
    return H5Tget_class(type) == H5T_ENUM && H5Tget_nmembers(type) == 2 && H5Tget_size(type) == 1;
}

bool source_describe(const struct job_record *record, const char *name, const struct item *item,
                     bool may_be_text, struct source *source) {
    *source = (struct source){.present = true, .attribute = item->attribute, .axes = item->axes};
    memcpy(source->shape, item->shape, sizeof source->shape);
    H5T_class_t class = H5Tget_class(item->type);
    int parts = complex_form_of(item->type).is_complex ? 2 : 1;
    size_t bits = 8 * H5Tget_size(item->type) / (size_t)parts;
    const char *disguise = matlab_disguise(item);
    bool is_text = may_be_text && class == H5T_STRING;
    if (disguise || (parts == 1 && !is_text && class != H5T_FLOAT && class != H5T_INTEGER &&
                     class != H5T_ENUM && class != H5T_BITFIELD))
        return job_error(record, name, "holds %s; it must hold numbers",
                         disguise ? disguise : describe_other(item->type));
    if (bits > 64 && !is_text)
        return job_error(record, name,
                         "holds %zu-bit numbers, which would be rounded; save it with at most 64 bits", bits);
    if (item->axes == 0 && item->elements == 0)
        return job_error(record, name, "has no shape and no value");
    if (item->elements > SIZE_OVERFLOW / 8 / parts)
        return job_error(record, name, "has shape %s, which is more than 2^%d elements",
                         strbuf_shape(item->axes, item->shape).text, 61 - parts);

    if (is_text) {
        source->type = words_for_bits(0);
    } else if (class == H5T_FLOAT || parts == 2) {
        source->type = dtype_holding(
            (struct number_type){parts == 2 ? NUMBER_COMPLEX : NUMBER_REAL, parts * (bits <= 32 ? 4 : 8)});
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

void source_free(struct source *source) {
    free(source->values);
    free(source->encoding);
    source->values = source->encoding = NULL;
}

static bool find_encoding(const struct job_record *record, const char *name, const struct item *item,
                          struct source *source) {
    hid_t creation = H5Dget_create_plist(item->id);
    bool is_sound = encoding_describe(&(struct encoded){record, name, "", item, creation}, source);
    H5Pclose(creation);
    return is_sound;
}

static bool read_number(const struct job_record *record, const char *name, const struct item *item,
                        const struct source *source, enum dtype type, void *value) {
    if (item->elements != 1)
        return job_error(record, name, "has shape %s; an option is one value",
                         strbuf_shape(item->axes, item->shape).text);
    if (dtype_is_complex(source->type))
        return job_error(record, name, "is a complex number; %s is needed",
                         type == DTYPE_I64 ? "an integer" : "a real one");
    struct conversion conversion = conversion_for(source, type, false);
    struct strbuf why;
    if (!item_read_run(item, conversion.read, 0, 1, value))
        return job_error(record, name, "cannot be read: %s", hdf_cause().text);
    return convert_until_fault(conversion, value, 0, 1, &why) == 1 ||
           job_objection(record, name, "%s", why.text);
}

bool source_read_number(const struct job_record *record, const char *name, const struct item *item,
                        enum dtype type, void *value) {
    struct source source;
    bool read = source_describe(record, name, item, false, &source) &&
                (item->attribute || find_encoding(record, name, item, &source)) &&
                read_number(record, name, item, &source, type, value);
    source_free(&source);
    return read;
}
