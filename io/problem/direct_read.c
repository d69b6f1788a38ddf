#include "io/problem/open_inputs.h"

#include "io/h5/raw.h"

enum { PIECE_ELEMENTS = 65536 }; // still in a core's cache when they are checked
enum { LEAST_PIECES = 8 };       // for which it pays to wake the threads

static bool lies_as_in_memory(const struct item *item, enum dtype type) {
    if (item->attribute || item_is_plain(item) || dtype_is_words(type) ||
        H5Tequal(item->type, hdf_native_type(type)) <= 0)
        return false;
    hid_t creation = H5Dget_create_plist(item->id);
    bool plain = H5Pget_layout(creation) == H5D_CONTIGUOUS && H5Pget_external_count(creation) == 0 &&
                 H5Dget_storage_size(item->id) == (hsize_t)size_mul(item->elements, dtype_size(type));
    H5Pclose(creation);
    return plain;
}

bool item_find_place(const struct item *item, enum dtype type, struct direct_place *place) {
    if (!lies_as_in_memory(item, type))
        return false;
    hid_t file = H5Iget_file_id(item->id); // which a link may have led to
    *place = (struct direct_place){hdf_descriptor(file), (int64_t)H5Dget_offset(item->id)};
    H5Fclose(file);
    return place->descriptor >= 0 && place->offset >= 0 &&
           size_add(place->offset, item->elements * dtype_size(type)) < SIZE_OVERFLOW;
}

bool item_read_directly(const struct item *item, struct conversion conversion, int64_t first, int64_t count,
                        void *data, int threads) {
    struct direct_place place;
    if (threads <= 1 || count < (int64_t)LEAST_PIECES * PIECE_ELEMENTS ||
        conversion.read != conversion.wanted || !item_find_place(item, conversion.read, &place))
        return false;
    int64_t size = dtype_size(conversion.read);
    bool good = true;
#pragma omp parallel for num_threads(threads) schedule(dynamic) reduction(&& : good)
    for (int64_t done = 0; done < count; done += PIECE_ELEMENTS) {
        int64_t elements = min_size(PIECE_ELEMENTS, count - done);
        char *piece = (char *)data + done * size;
        struct strbuf why;
        good =
            good &&
            raw_read(place.descriptor, place.offset + (first + done) * size, piece, elements * size) == 0 &&
            convert_until_fault(conversion, piece, 0, elements, &why) == elements;
    }
    return good;
}
