#include "io/chunks.h"

#include "base/cutoffs.h"
#include "io/storage.h"

bool chunks_shape(const struct item *item, int64_t *shape) {
    if (item->attribute)
        return false;
    hsize_t sizes[MAX_AXES];
    hid_t creation = H5Dget_create_plist(item->id);
    bool chunked =
        H5Pget_layout(creation) == H5D_CHUNKED && H5Pget_chunk(creation, MAX_AXES, sizes) == item->axes;
    H5Pclose(creation);
    for (int axis = 0; chunked && axis < item->axes; axis++)
        shape[axis] = (int64_t)sizes[axis];
    return chunked;
}

void chunks_describe(const struct item *item, struct source *source) {
    int64_t chunk[MAX_AXES] = {0};
    bool chunked = chunks_shape(item, chunk);
    source->is_unwritten = item_is_never_written(item);
    source->is_chunked = chunked;
    if (!chunked || source->is_unwritten)
        return;
    int deep = 0; // the first axis along which a chunk outlasts one step
    while (deep < item->axes - 1 && chunk[deep] == 1)
        deep++;
    int64_t bytes = (int64_t)H5Tget_size(item->type);
    for (int axis = 0; axis < item->axes; axis++)
        bytes = size_mul(bytes, chunk[axis]);
    int64_t *band = source->band_bytes;
    band[ALONG_ROWS] = bytes;
    for (int axis = deep + 1; axis < item->axes; axis++)
        band[ALONG_ROWS] = size_mul(band[ALONG_ROWS], ceil_div(item->shape[axis], chunk[axis]));
    band[ACROSS_ROWS] =
        deep == item->axes - 2 ? size_mul(bytes, ceil_div(item->shape[deep], chunk[deep])) : band[ALONG_ROWS];
}

int64_t chunks_least_cache_bytes(const struct source *source) {
    return source_bytes(source) < MIB
               ? 0
               : size_mul(max_size(source->bands, 1), source->band_bytes[source->direction]);
}

// A read may start in one band and end in the next, and the threads need several chunks to share.
int64_t chunks_cache_bytes(const struct source *source) {
    int64_t least = chunks_least_cache_bytes(source);
    return least == 0 ? 0
                      : size_add(least, max_size(source->band_bytes[source->direction],
                                                 min_size(STAGING_BYTES, source_bytes(source))));
}
