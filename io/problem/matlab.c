#include "io/problem/matlab.h"

#include "io/problem/options.h"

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
    return !item->attribute && H5Tget_class(item->type) == H5T_INTEGER &&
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
