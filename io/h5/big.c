#include "io/h5/big.h"

#include "core/big.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct known_type {
    enum dtype text;
    hid_t id;
};

static int by_width(const void *left, const void *right) {
    return (int)((const struct known_type *)left)->text - (int)((const struct known_type *)right)->text;
}

hid_t hdf_big_type(enum dtype text) {
    static void *tree;
    struct known_type **found = tfind(&(struct known_type){text}, &tree, by_width);
    if (found)
        return (*found)->id;
    struct known_type *known = malloc(sizeof *known);
    if (!known)
        return H5I_INVALID_HID;
    *known = (struct known_type){text, H5Tcopy(H5T_C_S1)};
    H5Tset_size(known->id, (size_t)dtype_size(text));
    H5Tset_strpad(known->id, H5T_STR_NULLPAD);
    if (tsearch(known, &tree, by_width))
        return known->id;
    free(known);
    return H5I_INVALID_HID;
}

typedef void text_visitor(void *context, int64_t index, const char *text, int64_t length);

static bool visit_texts(const struct item *item, struct range range, text_visitor *visit, void *context) {
    const int64_t most_varying = 4096; // whose lengths show only once they are read
    bool varies = H5Tis_variable_str(item->type) > 0;
    int64_t size = (int64_t)H5Tget_size(item->type);
    int64_t step = clamp_size(varies ? most_varying : 4 * MIB / size, 1, max_size(range.count, 1));
    void *stored = calloc((size_t)step, (size_t)size);
    bool is_read = stored != NULL;
    for (int64_t done = 0; is_read && done < range.count; done += step) {
        int64_t count = min_size(step, range.count - done);
        is_read = item_read_run_as_stored(item, range.first + done, count, stored);
        for (int64_t i = 0; is_read && i < count; i++) {
            char *text = varies ? ((char **)stored)[i] : (char *)stored + i * size;
            visit(context, done + i, text ? text : "", !varies ? size : text ? (int64_t)strlen(text) : 0);
            if (varies)
                H5free_memory(text);
        }
    }
    free(stored);
    return is_read;
}

static void parse(void *context, int64_t index, const char *text, int64_t length) {
    const struct matrix *column = context;
    big_parse(matrix_row(*column, index), column->type, text, length);
}

bool item_read_big(const struct item *item, enum dtype words, int64_t first, int64_t count, void *data) {
    struct matrix column = matrix_dense(data, words, count, 1);
    return visit_texts(item, (struct range){first, count}, parse, &column);
}

static void note_bits(void *context, int64_t index, const char *text, int64_t length) {
    int64_t *bits = context;
    (void)index;
    *bits = max_size(*bits, big_text_bits(text, length));
}

int64_t item_big_bits(const struct item *item) {
    int64_t bits = 0;
    return visit_texts(item, (struct range){0, item->elements}, note_bits, &bits) ? bits : -1;
}
