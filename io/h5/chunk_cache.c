// The cache of chunks, and how they get into it.
#include "core/job.h"
#include "io/h5/chunks.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

// Fetching whole chunks. Those that are plain, or deflated with or without shuffling, are decoded on several
// threads. HDF5 reads all others, and any that does not decode, so that it can say why.

struct chunk_codec {
    int64_t shape[MAX_AXES];
    int64_t element_bytes, chunk_bytes;
    bool is_known, is_deflated, is_shuffled;
};

struct chunk {
    int64_t corner[MAX_AXES];
    char *values; // in the type that they have in the file
};

enum { MOST_AT_ONCE = 256 };

static H5Z_filter_t filter_of(hid_t creation, int index, unsigned *parameter) {
    return H5Pget_filter2(creation, (unsigned)index, NULL, &(size_t){1}, parameter, 0, NULL, NULL);
}

// Returns false if the item is not chunked.
static bool chunk_codec_of(const struct item *item, struct chunk_codec *codec) {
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

static bool chunk_codec_load(const struct chunk_codec *codec, const struct item *item,
                             const struct chunk *chunks, int count, int threads) {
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

// A dense, row-major part of an array of any number of axes.
struct box {
    int axes;
    const int64_t *corner, *shape;
    char *values;
};

struct stride {
    int64_t count, to, from; // the last two in bytes
};

// Inlined with constant `bytes`, which turns the copies into plain moves.
SHARED_INLINE void copy_runs(char *to, const char *from, struct stride stride, int64_t bytes) {
    for (int64_t i = 0; i < stride.count; i++)
        memcpy(to + i * stride.to, from + i * stride.from, (size_t)bytes);
}

static void copy_nested(char *to, const char *from, const struct stride *strides, int depth,
                        int64_t run_bytes) {
    for (int64_t i = 0; depth > 1 && i < strides->count; i++)
        copy_nested(to + i * strides->to, from + i * strides->from, strides + 1, depth - 1, run_bytes);
    if (depth == 0)
        memcpy(to, from, (size_t)run_bytes);
    else if (depth == 1 && run_bytes == 4)
        copy_runs(to, from, *strides, 4);
    else if (depth == 1 && run_bytes == 8)
        copy_runs(to, from, *strides, 8);
    else if (depth == 1)
        copy_runs(to, from, *strides, run_bytes);
}

// Copies the elements that both have, if any.
static void box_copy_overlap(const struct box *to, const struct box *from, int64_t element_bytes) {
    struct stride strides[MAX_AXES];
    struct stride *outermost = strides + MAX_AXES; // they are listed from the innermost outwards
    char *to_values = to->values;
    const char *from_values = from->values;
    int64_t run_bytes = element_bytes;
    struct stride step = {0, element_bytes, element_bytes};
    for (int axis = to->axes - 1; axis >= 0; axis--) {
        int64_t first = max_size(to->corner[axis], from->corner[axis]);
        step.count =
            min_size(to->corner[axis] + to->shape[axis], from->corner[axis] + from->shape[axis]) - first;
        if (step.count <= 0)
            return;
        to_values += (first - to->corner[axis]) * step.to;
        from_values += (first - from->corner[axis]) * step.from;
        if (step.to == run_bytes && step.from == run_bytes)
            run_bytes *= step.count;
        else if (step.count > 1)
            *--outermost = step;
        step.to *= to->shape[axis];
        step.from *= from->shape[axis];
    }
    copy_nested(to_values, from_values, outermost, (int)(strides + MAX_AXES - outermost), run_bytes);
}

enum { MOST_IN_ROUND = 4096, MOST_SLOTS = 1 << 20 };
#define SLICE_BYTES (256 * KIB) // of a box, that one thread fills while they are in its cache

struct slot {
    int64_t number; // of the chunk in it, plus one
    int64_t round;  // in which it was last needed
};

struct chunk_cache {
    struct chunk_codec codec;
    bool by_columns;
    int threads;
    int64_t slot_count, round;
    char *values;
    int needed_count, missing_count;
    struct chunk needed[MOST_IN_ROUND], missing[MOST_IN_ROUND];
    struct slot slots[];
};

struct chunk_cache *chunk_cache_open(const struct item *item, enum direction direction, int64_t bytes,
                                     int threads) {
    struct chunk_codec codec;
    if (bytes == 0 || !chunk_codec_of(item, &codec))
        return NULL;
    int64_t slot_count = clamp_size(bytes / codec.chunk_bytes, 1, MOST_SLOTS);
    struct chunk_cache *cache = calloc(1, sizeof *cache + (size_t)slot_count * sizeof(struct slot));
    char *values = cache ? malloc((size_t)(slot_count * codec.chunk_bytes)) : NULL;
    if (!values) {
        free(cache);
        return NULL;
    }
    cache->codec = codec;
    cache->by_columns = direction == ACROSS_ROWS;
    cache->threads = threads;
    cache->slot_count = slot_count;
    cache->values = values;
    return cache;
}

void chunk_cache_close(struct chunk_cache *cache) {
    if (cache)
        free(cache->values);
    free(cache);
}

// The chunks that a box touches, as a box of their grid.
struct cover {
    int64_t first[MAX_AXES], count[MAX_AXES];
    int64_t chunks;
};

static struct cover cover_of(const struct chunk_codec *codec, const struct box *box) {
    struct cover cover = {.chunks = 1};
    for (int axis = 0; axis < box->axes; axis++) {
        cover.first[axis] = box->corner[axis] / codec->shape[axis];
        cover.count[axis] =
            ceil_div(box->corner[axis] + box->shape[axis], codec->shape[axis]) - cover.first[axis];
        cover.chunks *= cover.count[axis];
    }
    return cover;
}

// The i-th chunk of the cover, without its values. Returns its number too.
static int64_t locate(const struct item *item, const struct cover *cover, int64_t i, struct chunk *chunk) {
    const struct chunk_cache *cache = item->cache;
    int64_t number = 0;
    int64_t step = 1;
    for (int order = item->axes - 1; order >= 0; order--) {
        bool is_swapped = cache->by_columns && order >= item->axes - 2;
        int axis = is_swapped ? 2 * item->axes - 3 - order : order;
        int64_t count = max_size(cover->count[axis], 1);
        int64_t place = cover->first[axis] + i % count;
        i /= count;
        chunk->corner[axis] = place * cache->codec.shape[axis];
        number += place * step;
        step *= ceil_div(item->shape[axis], cache->codec.shape[axis]);
    }
    return number;
}

// Lists the chunks from the `first` on that the cache can hold together.
static void start_round(const struct item *item, const struct cover *cover, int64_t first) {
    struct chunk_cache *cache = item->cache;
    cache->round++;
    cache->needed_count = cache->missing_count = 0;
    while (first + cache->needed_count < cover->chunks && cache->needed_count < MOST_IN_ROUND) {
        struct chunk *chunk = &cache->needed[cache->needed_count];
        int64_t number = locate(item, cover, first + cache->needed_count, chunk);
        struct slot *slot = &cache->slots[number % cache->slot_count];
        if (slot->round == cache->round)
            return;
        chunk->values = cache->values + number % cache->slot_count * cache->codec.chunk_bytes;
        if (slot->number != number + 1)
            cache->missing[cache->missing_count++] = *chunk;
        *slot = (struct slot){number + 1, cache->round};
        cache->needed_count++;
    }
}

static void deliver_round(const struct chunk_cache *cache, const struct box *box) {
    int axis = 0;
    while (axis < box->axes - 1 && box->shape[axis] == 1)
        axis++;
    int64_t layer_bytes = cache->codec.element_bytes;
    for (int later = axis + 1; later < box->axes; later++)
        layer_bytes *= box->shape[later];
    int64_t layers = max_size(SLICE_BYTES / layer_bytes, 1);
#pragma omp parallel for num_threads(box->shape[axis] > layers ? cache->threads : 1) schedule(dynamic)
    for (int64_t first = 0; first < box->shape[axis]; first += layers) {
        int64_t corner[MAX_AXES];
        int64_t shape[MAX_AXES];
        for (int other = 0; other < box->axes; other++) {
            corner[other] = box->corner[other] + (other == axis ? first : 0);
            shape[other] = other == axis ? min_size(layers, box->shape[axis] - first) : box->shape[other];
        }
        struct box slice = {box->axes, corner, shape, box->values + first * layer_bytes};
        for (const struct chunk *chunk = cache->needed; chunk < cache->needed + cache->needed_count; chunk++)
            box_copy_overlap(&slice,
                             &(struct box){box->axes, chunk->corner, cache->codec.shape, chunk->values},
                             cache->codec.element_bytes);
    }
}

bool chunk_cache_read(const struct item *item, const hsize_t *start, const hsize_t *count, void *data) {
    struct chunk_cache *cache = item->cache;
    struct box box = {item->axes, (const int64_t *)start, (const int64_t *)count, data};
    struct cover cover = cover_of(&cache->codec, &box);
    for (int64_t done = 0; done < cover.chunks; done += cache->needed_count) {
        start_round(item, &cover, done);
        if (!chunk_codec_load(&cache->codec, item, cache->missing, cache->missing_count, cache->threads)) {
            for (const struct chunk *chunk = cache->missing; chunk < cache->missing + cache->missing_count;
                 chunk++)
                cache->slots[(chunk->values - cache->values) / cache->codec.chunk_bytes].number = 0;
            return false;
        }
        deliver_round(cache, &box);
    }
    return true;
}
