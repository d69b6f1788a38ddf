// Result files record the digest, so nothing here may change what it is for a given input.
#include "io/digest.h"

#include "base/hash.h"
#include "base/stage.h"
#include "base/stop.h"
#include "base/timeline.h"
#include "io/chunks.h"
#include "io/direct_read.h"
#include "io/open_inputs.h"
#include "io/raw.h"

#include <inttypes.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK_ELEMENTS = 32768, BLOCKS_AT_ONCE = 64, BLOCKS_BETWEEN_LOOKS = 4096 };

// With more than this in chunks, decoding them twice would take as long as many a run. They count as stored.
#define MOST_DECODED_BYTES (64 * MIB)

// A part that cannot be read must not refuse the file: the problems that need it fail by themselves.
static const int64_t UNREADABLE = -1;

struct digester {
    struct problem_file *file;
    int threads;
    bool decodes_all;
    char *buffer;
    int64_t buffer_bytes;
    bool is_short_of_memory;
    int64_t earlier_bytes, input_bytes; // of the inputs that are done, and of the one under way
};

static void reach_part(const struct digester *digester, int64_t part, int64_t parts) {
    stage_reach(digester->earlier_bytes +
                (int64_t)((double)digester->input_bytes * (double)part / (double)parts));
}

static bool has_buffer(struct digester *digester, int64_t bytes) {
    if (bytes > 0 && bytes > digester->buffer_bytes) {
        free(digester->buffer);
        digester->buffer = malloc((size_t)bytes);
        digester->buffer_bytes = digester->buffer ? bytes : 0;
        digester->is_short_of_memory |= !digester->buffer;
    }
    return !digester->is_short_of_memory && !stop_is_overdue();
}

// Blocks [first, end). They lie in the buffer, unless each thread is to read its own from `place`.
static struct hash hash_blocks(const struct digester *digester, const struct item *item, int64_t size,
                               const struct direct_place *place, int64_t first, int64_t end) {
    uint64_t low = 0;
    uint64_t high = 0;
#pragma omp parallel for num_threads(end - first > 4 ? digester->threads : 1) schedule(dynamic, 4) reduction(+ : low, high)
    for (int64_t block = first; block < end; block++) {
        int64_t block_bytes = BLOCK_ELEMENTS * size;
        int64_t bytes = min_size(block_bytes, item->elements * size - block * block_bytes);
        char *values = digester->buffer + (place ? omp_get_thread_num() : block - first) * block_bytes;
        struct hash hash = hash_number((struct hash){0}, block);
        bool read =
            !place || raw_read(place->descriptor, place->offset + block * block_bytes, values, bytes) == 0;
        hash = read ? hash_bytes(hash, values, bytes) : hash_number(hash, UNREADABLE);
        low += hash.low;
        high += hash.high;
    }
    return (struct hash){low, high};
}

static struct hash hash_values(struct digester *digester, const struct item *item, enum dtype type) {
    int64_t size = dtype_size(type);
    int64_t blocks = ceil_div(item->elements, BLOCK_ELEMENTS);
    struct direct_place place;
    bool is_direct = blocks > 1 && item_find_place(item, type, &place);
    int64_t step = is_direct ? BLOCKS_BETWEEN_LOOKS : BLOCKS_AT_ONCE;
    int64_t buffer_bytes = (is_direct ? digester->threads : min_size(blocks, step)) * BLOCK_ELEMENTS * size;
    struct hash sum = {0};
    for (int64_t first = 0; first < blocks && has_buffer(digester, buffer_bytes); first += step) {
        reach_part(digester, first, blocks);
        int64_t elements = min_size(step * BLOCK_ELEMENTS, item->elements - first * BLOCK_ELEMENTS);
        if (is_direct || item_read_run(item, type, first * BLOCK_ELEMENTS, elements, digester->buffer))
            sum = hash_sum(sum, hash_blocks(digester, item, size, is_direct ? &place : NULL, first,
                                            min_size(first + step, blocks)));
    }
    return sum;
}

// Nothing for a chunk that was never written.
static struct hash hash_chunk(struct digester *digester, const struct item *item, const hsize_t *corner) {
    hsize_t bytes = 0;
    uint32_t skipped_filters = 0;
    if (H5Dget_chunk_storage_size(item->id, corner, &bytes) < 0 || bytes == 0 ||
        !has_buffer(digester, (int64_t)bytes))
        return (struct hash){0};
    struct hash hash = hash_bytes((struct hash){0}, corner, item->axes * (int64_t)sizeof *corner);
    if (H5Dread_chunk(item->id, H5P_DEFAULT, corner, &skipped_filters, digester->buffer) < 0)
        return hash_number(hash, UNREADABLE);
    return hash_bytes(hash_number(hash, skipped_filters), digester->buffer, (int64_t)bytes);
}

static struct hash hash_chunks(struct digester *digester, const struct item *item, const int64_t *chunk) {
    int64_t places = 1;
    for (int axis = 0; axis < item->axes; axis++)
        places = size_mul(places, ceil_div(item->shape[axis], chunk[axis]));
    hsize_t written = 0;
    H5Dget_num_chunks(item->id, item->space, &written);
    // Asking for the i-th written chunk takes i steps, so it pays only where most places are empty.
    bool is_sparse = size_mul((int64_t)written, (int64_t)written) / 64 < places;
    struct hash sum = {0};
    int64_t visits = is_sparse ? (int64_t)written : places;
    for (int64_t i = 0; i < visits && has_buffer(digester, 0); i++) {
        reach_part(digester, i, visits);
        hsize_t corner[MAX_AXES];
        for (int64_t axis = item->axes - 1, rest = i; axis >= 0; axis--) {
            int64_t count = ceil_div(item->shape[axis], chunk[axis]);
            corner[axis] = (hsize_t)size_mul(rest % count, chunk[axis]);
            rest /= count;
        }
        if (is_sparse)
            H5Dget_chunk_info(item->id, item->space, (hsize_t)i, corner, &(unsigned){0}, &(haddr_t){0},
                              &(hsize_t){0});
        sum = hash_sum(sum, hash_chunk(digester, item, corner));
    }
    return sum;
}

static struct hash hash_stored(struct digester *digester, const struct item *item,
                               const struct source *source) {
    uint64_t fill = 0;
    hid_t creation = H5Dget_create_plist(item->id);
    H5Pget_fill_value(creation, hdf_native_type(source->type), &fill);
    struct hash hash = hash_number((struct hash){0}, (int64_t)fill);
    for (int i = 0; i < H5Pget_nfilters(creation); i++)
        hash =
            hash_number(hash, H5Pget_filter2(creation, (unsigned)i, NULL, &(size_t){0}, NULL, 0, NULL, NULL));
    H5Pclose(creation);
    int64_t chunk[MAX_AXES];
    if (source->is_unwritten || item->elements == 0 || !chunks_shape(item, chunk))
        return hash;
    hash = hash_number(hash_number(hash, (int64_t)H5Tget_size(item->type)), H5Tget_order(item->type));
    hash = hash_number(hash, H5Tget_class(item->type) == H5T_INTEGER && H5Tget_sign(item->type) == H5T_SGN_2);
    return hash_sum(hash_bytes(hash, chunk, item->axes * (int64_t)sizeof *chunk),
                    hash_chunks(digester, item, chunk));
}

static bool is_packed(const struct source *source) {
    return source->is_chunked || source->is_unwritten;
}

static struct hash hash_input(struct digester *digester, struct hash hash, const struct job_record *record,
                              int input) {
    const struct source *source = &record->sources[input];
    digester->earlier_bytes += digester->input_bytes;
    digester->input_bytes = source_bytes(source);
    stage_reach(digester->earlier_bytes);
    hash = hash_text(hash, record->schema->inputs[input].name);
    hash = hash_number(hash_number(hash, source->type), source->half_precision);
    hash = hash_bytes(hash, source->shape, source->axes * (int64_t)sizeof *source->shape);
    bool as_stored = is_packed(source) && !digester->decodes_all;
    struct hash values;
    if (source->values && !as_stored) { // which are one block
        values = hash_bytes(hash_number((struct hash){0}, 0), source->values, source_bytes(source));
    } else {
        const struct item *item = open_input(digester->file, record, input);
        if (!item)
            return hash_number(hash, UNREADABLE);
        values = as_stored ? hash_stored(digester, item, source) : hash_values(digester, item, source->type);
    }
    return hash_bytes(hash, &values, sizeof values);
}

// Fields count by name, and options only unless they are 0, so that adding one to a kind changes no digest.
static struct hash hash_job(struct digester *digester, struct hash hash, const struct job_record *record) {
    const struct schema *schema = record->schema;
    hash = hash_number(hash_text(hash_text(hash, record->path), schema->kind), record->job.column_major);
    for (int i = 0; schema->options[i].name; i++)
        if (record->job.options[i] != 0)
            hash = hash_number(hash_text(hash, schema->options[i].name), record->job.options[i]);
    for (int i = 0; schema->outputs[i].name; i++)
        if (record->job.outputs[i].present)
            hash = hash_text(hash, schema->outputs[i].name);
    for (int i = 0; schema->inputs[i].name; i++)
        if (record->sources[i].present)
            hash = hash_input(digester, hash, record, i);
    return hash;
}

bool digest_compute(struct problem_file *file, int threads, struct digest *digest) {
    struct span span = span_begin(PHASE_DIGEST);
    int64_t all_bytes = 0;
    int64_t packed_bytes = 0;
    for (int64_t i = 0; i < file->job_count; i++)
        for (const struct source *source = file->jobs[i].sources; source < file->jobs[i].sources + MAX_INPUTS;
             source++) {
            all_bytes = size_add(all_bytes, source_bytes(source));
            packed_bytes = size_add(packed_bytes, is_packed(source) ? source_bytes(source) : 0);
        }
    stage_begin("computing the digest", NULL, all_bytes);
    struct digester digester = {file, threads, packed_bytes <= MOST_DECODED_BYTES};
    struct hash hash = {0};
    for (int64_t i = 0; i < file->job_count && has_buffer(&digester, 0); i++)
        hash = hash_job(&digester, hash, &file->jobs[i]);
    close_inputs(file->open);
    free(digester.buffer);
    snprintf(digest->text, sizeof digest->text, "%016" PRIx64 "%016" PRIx64, hash.high, hash.low);
    file->digest_seconds = span_end(span);
    return digester.is_short_of_memory ? report_error("%s: out of memory for its digest", file->path)
                                       : !stop_is_overdue();
}
