#include "io/chunks.h"

#include "io/source.h"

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
    int64_t chunk[MAX_AXES];
    bool chunked = chunks_shape(item, chunk);
    source->is_unwritten = item_is_never_written(item);
    source->is_chunked = chunked;
    if (!chunked || source->is_unwritten)
        return;
    int deep = 0; // the first axis along which a chunk outlasts one step
    while (deep < item->axes - 1 && chunk[deep] == 1)
        deep++;
    int64_t bytes = (int64_t)H5Tget_size(item->type);
    int64_t slots = 2;
    for (int axis = 0; axis < item->axes; axis++)
        bytes = size_mul(bytes, chunk[axis]);
    source->band_bytes[ALONG_ROWS] = bytes;
    for (int axis = deep + 1; axis < item->axes; axis++) {
        int64_t count = ceil_div(item->shape[axis], chunk[axis]);
        source->band_bytes[ALONG_ROWS] = size_mul(source->band_bytes[ALONG_ROWS], count);
        slots = size_mul(slots, (int64_t)1 << ceil_log2(count)); // as HDF5 numbers them, so that none collide
    }
    source->band_bytes[ACROSS_ROWS] = source->band_bytes[ALONG_ROWS];
    if (deep == item->axes - 2) {
        int64_t count = ceil_div(item->shape[deep], chunk[deep]);
        source->band_bytes[ACROSS_ROWS] = size_mul(bytes, count);
        slots = size_mul(slots, count);
    }
    source->cache_slots = slots;
}

// A read may start in one band and end in the next.
int64_t chunks_cache_bytes(const struct source *source) {
    return size_mul(max_size(source->bands, 1) + 1, source->band_bytes[source->direction]);
}

hid_t chunks_access(const struct source *source, int64_t most_bytes) {
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    int64_t slots = clamp_size(size_mul(source->cache_slots, max_size(source->bands, 1)), 10000, 4 * MIB) | 1;
    if (source->cache_slots > 0)
        H5Pset_chunk_cache(access, (size_t)slots, (size_t)min_size(chunks_cache_bytes(source), most_bytes),
                           1.0);
    return access;
}
