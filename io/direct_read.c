#include "io/direct_read.h"

#include <unistd.h>

enum { PIECE_ELEMENTS = 65536 }; // still in a core's cache when they are checked

static bool is_plain(const struct item *item, enum dtype type) {
    if (item->attribute || H5Tequal(item->type, hdf_native_type(type)) <= 0)
        return false;
    hid_t creation = H5Dget_create_plist(item->id);
    bool plain = H5Pget_layout(creation) == H5D_CONTIGUOUS && H5Pget_external_count(creation) == 0 &&
                 H5Dget_storage_size(item->id) == (hsize_t)size_mul(item->elements, dtype_size(type));
    H5Pclose(creation);
    return plain;
}

// Of the file that holds the item, which a link may have led to; or -1. It stays open as long as the item
// does.
static int descriptor_of(const struct item *item) {
    hid_t file = H5Iget_file_id(item->id);
    hid_t access = H5Fget_access_plist(file);
    void *handle = NULL;
    bool found = H5Pget_driver(access) == H5FD_SEC2 && H5Fget_vfd_handle(file, access, &handle) >= 0;
    int descriptor = found ? *(int *)handle : -1;
    H5Pclose(access);
    H5Fclose(file);
    return descriptor;
}

bool item_read_directly(const struct item *item, struct conversion conversion, int64_t first, int64_t count,
                        void *data, int threads) {
    if (threads <= 1 || count <= PIECE_ELEMENTS || conversion.read != conversion.wanted ||
        !is_plain(item, conversion.read))
        return false;
    int64_t size = dtype_size(conversion.read);
    int64_t offset = (int64_t)H5Dget_offset(item->id);
    int descriptor = descriptor_of(item);
    if (descriptor < 0 || offset < 0)
        return false;
    bool good = true;
#pragma omp parallel for num_threads(threads) schedule(dynamic) reduction(&& : good)
    for (int64_t done = 0; done < count; done += PIECE_ELEMENTS) {
        int64_t elements = min_size(PIECE_ELEMENTS, count - done);
        char *piece = (char *)data + done * size;
        struct phrase why;
        good = good &&
               pread(descriptor, piece, (size_t)(elements * size), size_add(offset, (first + done) * size)) ==
                   elements * size &&
               convert_until_fault(conversion, piece, 0, elements, &why) == elements;
    }
    return good;
}
