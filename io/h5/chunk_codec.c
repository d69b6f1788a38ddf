#include "io/h5/chunk_codec.h"

#include "io/h5/chunks.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { MOST_AT_ONCE = 256 };

static H5Z_filter_t filter_of(hid_t creation, int index, unsigned *parameter) {
    return H5Pget_filter2(creation, (unsigned)index, NULL, &(size_t){1}, parameter, 0, NULL, NULL);
}

bool chunk_codec_of(const struct item *item, struct chunk_codec *codec) {
    *codec = (struct chunk_codec){.element_bytes = (int64_t)H5Tget_size(item->type)};
    if (!chunks_shape(item, codec->shape))
        return false;
    codec->chunk_bytes = codec->element_bytes;
    for (int axis = 0; axis < item->axes; axis++)
        codec->chunk_bytes = size_mul(codec->chunk_bytes, codec->shape[axis]);
    hid_t creation = H5Dget_create_plist(item->id);
    int filters = H5Pget_nfilters(creation);
    unsigned parameter = 0;
    codec->is_deflated = filters > 0 && filter_of(creation, filters - 1, &parameter) == H5Z_FILTER_DEFLATE;
    codec->is_shuffled = filters == 2 && filter_of(creation, 0, &parameter) == H5Z_FILTER_SHUFFLE &&
                         parameter == codec->element_bytes;
    codec->is_known = filters == 0 || (codec->is_deflated && filters == 1 + codec->is_shuffled);
    H5Pclose(creation);
    return codec->chunk_bytes > 0;
}

// A chunk on its way.
struct parcel {
    unsigned char *deflated;
    hsize_t bytes;
    bool is_done;
};

static struct parcel fetch(const struct chunk_codec *codec, const struct item *item,
                           const struct chunk *chunk) {
    struct parcel parcel = {0};
    const hsize_t *corner = (const hsize_t *)chunk->corner;
    uint32_t skipped_filters = 0;
    if (!codec->is_known || H5Dget_chunk_storage_size(item->id, corner, &parcel.bytes) < 0 ||
        parcel.bytes == 0)
        return parcel;
    if (!codec->is_deflated) {
        parcel.is_done = parcel.bytes == (hsize_t)codec->chunk_bytes &&
                         H5Dread_chunk(item->id, H5P_DEFAULT, corner, &skipped_filters, chunk->values) >= 0;
        return parcel;
    }
    unsigned char *deflated = malloc(parcel.bytes);
    if (deflated && H5Dread_chunk(item->id, H5P_DEFAULT, corner, &skipped_filters, deflated) >= 0 &&
        !skipped_filters)
        parcel.deflated = deflated;
    else
        free(deflated);
    return parcel;
}

// Inlined with constant `size`, so that it is vectorized.
SHARED_INLINE void unshuffle(char *restrict values, const char *restrict planes, int64_t count,
                             int64_t size) {
    for (int64_t i = 0; i < count; i++)
        for (int64_t byte = 0; byte < size; byte++)
            values[i * size + byte] = planes[byte * count + i];
}

static bool decode(const struct chunk_codec *codec, const struct parcel *parcel, char *values) {
    char *planes = codec->is_shuffled ? malloc((size_t)codec->chunk_bytes) : values;
    uLongf bytes = (uLongf)codec->chunk_bytes;
    bool is_whole = planes && uncompress((Bytef *)planes, &bytes, parcel->deflated, parcel->bytes) == Z_OK &&
                    bytes == (uLongf)codec->chunk_bytes;
    if (!codec->is_shuffled)
        return is_whole;
    int64_t size = codec->element_bytes;
    if (is_whole && size == 8)
        unshuffle(values, planes, codec->chunk_bytes / 8, 8);
    else if (is_whole && size == 4)
        unshuffle(values, planes, codec->chunk_bytes / 4, 4);
    else if (is_whole)
        unshuffle(values, planes, codec->chunk_bytes / size, size);
    free(planes);
    return is_whole;
}

static bool read_by_hdf5(const struct chunk_codec *codec, const struct item *item,
                         const struct chunk *chunk) {
    hsize_t within[MAX_AXES];
    for (int axis = 0; axis < item->axes; axis++)
        within[axis] = (hsize_t)min_size(codec->shape[axis], item->shape[axis] - chunk->corner[axis]);
    memset(chunk->values, 0,
           (size_t)codec->chunk_bytes); // HDF5 leaves it alone if there is not even a fill value
    hid_t memory = H5Screate_simple(item->axes, (const hsize_t *)codec->shape, NULL);
    bool read =
        H5Sselect_hyperslab(memory, H5S_SELECT_SET, (hsize_t[MAX_AXES]){0}, NULL, within, NULL) >= 0 &&
        H5Sselect_hyperslab(item->space, H5S_SELECT_SET, (const hsize_t *)chunk->corner, NULL, within,
                            NULL) >= 0 &&
        H5Dread(item->id, item->type, memory, item->space, H5P_DEFAULT, chunk->values) >= 0;
    H5Sclose(memory);
    return read;
}

bool chunk_codec_load(const struct chunk_codec *codec, const struct item *item, const struct chunk *chunks,
                      int count, int threads) {
    int64_t bytes_at_once = clamp_size(codec->chunk_bytes * threads, 8 * MIB, 128 * MIB);
    int64_t at_once = clamp_size(bytes_at_once / codec->chunk_bytes, 1, MOST_AT_ONCE);
    for (const struct chunk *first = chunks; first < chunks + count;) {
        struct parcel parcels[MOST_AT_ONCE];
        int fetched = (int)min_size(at_once, chunks + count - first);
        for (int i = 0; i < fetched; i++)
            parcels[i] = fetch(codec, item, &first[i]);
#pragma omp parallel for num_threads(codec->is_deflated &&fetched > 1 ? threads : 1) schedule(dynamic)
        for (int i = 0; i < fetched; i++) {
            parcels[i].is_done |= parcels[i].deflated && decode(codec, &parcels[i], first[i].values);
            free(parcels[i].deflated);
        }
        for (int i = 0; i < fetched; i++)
            if (!parcels[i].is_done && !read_by_hdf5(codec, item, &first[i]))
                return false;
        first += fetched;
    }
    return true;
}
