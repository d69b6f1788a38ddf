// The digests of whole files, and of large inputs.
#include "io/problem/digest.h"

#include "io/h5/chunks.h"
#include "io/h5/complex.h"
#include "io/h5/raw.h"
#include "io/problem/open_inputs.h"
#include "util/hash.h"
#include "util/report.h"
#include "util/stop.h"
#include "util/timeline.h"

#include <inttypes.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK_ELEMENTS = 32768, BLOCKS_AT_ONCE = 64, BLOCKS_BETWEEN_LOOKS = 4096 };

// With more than this in chunks, decoding them twice would take as long as many a run. They count as stored.
#define MOST_DECODED_BYTES (64 * MIB)

// Inputs up to this size cost a shard less to read whole than its start does.
#define MOST_REREAD_BYTES (4 * MIB)

// A part that cannot be read must not refuse the file: the problems that need it fail by themselves.
static const int64_t UNREADABLE = -1;

struct digester {
    struct problem_file *file;
    int threads;
    bool decodes_all, is_outline;
    bool shows_progress;
    char *buffer;
    int64_t buffer_bytes;
    bool is_short_of_memory;
    atomic_bool met_fault;              // in reading
    int64_t earlier_bytes, input_bytes; // of the inputs that are done, and of the one under way
    bool met_marker;                    // of a missing value, in that one
};

static void reach_part(const struct digester *digester, int64_t part, int64_t parts) {
    if (digester->shows_progress)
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

// Blocks [first, end) of so many elements. They lie in the buffer, unless each thread is to read its own from
// `place`.
static struct hash hash_blocks(struct digester *digester, int64_t elements, const struct source *source,
                               const struct direct_place *place, int64_t first, int64_t end) {
    uint64_t low = 0;
    uint64_t high = 0;
    bool met = false;
    int64_t size = dtype_size(source_stored_type(source));
#pragma omp parallel for num_threads(end - first > 4 ? digester->threads : 1) schedule(dynamic, 4) \
    reduction(+ : low, high) reduction(|| : met)
    for (int64_t block = first; block < end; block++) {
        int64_t block_bytes = BLOCK_ELEMENTS * size;
        int64_t bytes = min_size(block_bytes, elements * size - block * block_bytes);
        char *values = digester->buffer + (place ? omp_get_thread_num() : block - first) * block_bytes;
        struct hash hash = hash_number((struct hash){0}, block);
        bool read =
            !place || raw_read(place->descriptor, place->offset + block * block_bytes, values, bytes) == 0;
        if (!read)
            digester->met_fault = true;
        hash = read ? hash_bytes(hash, values, bytes) : hash_number(hash, UNREADABLE);
        low += hash.low;
        high += hash.high;
        met = met || (read && has_marker(source->encoding, source_stored_type(source), values, bytes / size));
    }
    digester->met_marker |= met;
    return (struct hash){low, high};
}

static struct hash hash_values(struct digester *digester, const struct item *item,
                               const struct source *source, struct range run) {
    enum dtype type = source_stored_type(source);
    int64_t size = dtype_size(type);
    int64_t blocks = ceil_div(run.count, BLOCK_ELEMENTS);
    struct direct_place place = {0};
    bool is_direct = blocks > 1 && item_find_place(item, type, &place);
    place.offset += run.first * size;
    int64_t step = is_direct ? BLOCKS_BETWEEN_LOOKS : BLOCKS_AT_ONCE;
    int64_t buffer_bytes = (is_direct ? digester->threads : min_size(blocks, step)) * BLOCK_ELEMENTS * size;
    struct hash sum = {0};
    for (int64_t first = 0; first < blocks && has_buffer(digester, buffer_bytes); first += step) {
        reach_part(digester, first, blocks);
        int64_t elements = min_size(step * BLOCK_ELEMENTS, run.count - first * BLOCK_ELEMENTS);
        if (is_direct ||
            item_read_run(item, type, run.first + first * BLOCK_ELEMENTS, elements, digester->buffer))
            sum = hash_sum(sum, hash_blocks(digester, run.count, source, is_direct ? &place : NULL, first,
                                            min_size(first + step, blocks)));
        else
            digester->met_fault = true;
    }
    return sum;
}

static struct hash hash_big(struct digester *digester, const struct item *item, enum dtype type,
                            struct range run) {
    int64_t step = max_size(MIB / dtype_size(type), 1);
    struct hash hash = {0};
    for (int64_t first = 0; first < run.count && has_buffer(digester, step * dtype_size(type));
         first += step) {
        reach_part(digester, first, run.count);
        int64_t count = min_size(step, run.count - first);
        bool is_read = item_read_run(item, type, run.first + first, count, digester->buffer);
        digester->met_fault = digester->met_fault || !is_read;
        hash = is_read ? hash_bytes(hash, digester->buffer, count * dtype_size(type))
                       : hash_number(hash, UNREADABLE);
    }
    return hash;
}

// Adds the chunk to the sum, unless it was never written. Returns whether it could be read.
static bool add_chunk(struct digester *digester, const struct item *item, const hsize_t *corner,
                      struct hash *sum) {
    int64_t bytes = chunk_stored_bytes(item, corner);
    uint32_t skipped_filters = 0;
    if (bytes == 0 || !has_buffer(digester, bytes))
        return false;
    struct hash hash = hash_bytes((struct hash){0}, corner, item->axes * (int64_t)sizeof *corner);
    bool read = H5Dread_chunk(item->id, H5P_DEFAULT, corner, &skipped_filters, digester->buffer) >= 0;
    *sum = hash_sum(*sum, read ? hash_bytes(hash_number(hash, skipped_filters), digester->buffer, bytes)
                               : hash_number(hash, UNREADABLE));
    return read;
}

// Returns false if HDF5 lists a chunk that is not there, as it does for a dataset in the 1.10 format whose
// one unlimited axis is not the first.
static bool add_listed_chunks(struct digester *digester, const struct item *item, int64_t written,
                              struct hash *sum) {
    for (int64_t i = 0; i < written && has_buffer(digester, 0); i++) {
        reach_part(digester, i, written);
        hsize_t corner[MAX_AXES] = {0};
        if (H5Dget_chunk_info(item->id, item->space, (hsize_t)i, corner, &(unsigned){0}, &(haddr_t){0},
                              &(hsize_t){0}) < 0 ||
            (!add_chunk(digester, item, corner, sum) && chunk_stored_bytes(item, corner) == 0))
            return false;
    }
    return true;
}

static struct hash hash_chunks(struct digester *digester, const struct item *item,
                               const struct chunk_grid *grid) {
    hsize_t count = 0;
    H5Dget_num_chunks(item->id, item->space, &count);
    int64_t written = (int64_t)count;
    struct hash sum = {0};
    // Asking for the i-th written chunk takes i steps, so it pays only where most places are empty.
    if (size_mul(written, written) / 64 < grid->places && add_listed_chunks(digester, item, written, &sum))
        return sum;
    sum = (struct hash){0};
    for (int64_t i = 0, found = 0; i < grid->places && found < written && has_buffer(digester, 0); i++) {
        reach_part(digester, found, written);
        hsize_t corner[MAX_AXES];
        chunk_grid_corner(grid, i, corner);
        found += add_chunk(digester, item, corner, &sum);
    }
    return sum;
}

static struct hash hash_stored(struct digester *digester, const struct item *item,
                               const struct source *source) {
    int64_t fill[2] = {0};
    struct complex_form form = complex_form_of(item->type);
    hid_t creation = H5Dget_create_plist(item->id);
    H5Pget_fill_value(creation, form.is_complex ? item->type : hdf_native_type(source_stored_type(source)),
                      fill);
    if (form.is_complex)
        complex_from_stored(item->type, source->type, 1, fill);
    struct hash hash = hash_number((struct hash){0}, fill[0]);
    if (form.is_complex)
        hash = hash_number(hash_number(hash, fill[1]), form.is_reversed);
    for (int i = 0; i < H5Pget_nfilters(creation); i++)
        hash =
            hash_number(hash, H5Pget_filter2(creation, (unsigned)i, NULL, &(size_t){0}, NULL, 0, NULL, NULL));
    H5Pclose(creation);
    struct chunk_grid grid;
    if (source->is_unwritten || item->elements == 0 || !chunk_grid_of(item, &grid))
        return hash;
    hash = hash_number(hash_number(hash, (int64_t)H5Tget_size(item->type)), H5Tget_order(item->type));
    hash = hash_number(hash, H5Tget_class(item->type) == H5T_INTEGER && H5Tget_sign(item->type) == H5T_SGN_2);
    return hash_sum(hash_bytes(hash, grid.shape, item->axes * (int64_t)sizeof *grid.shape),
                    hash_chunks(digester, item, &grid));
}

static bool may_count_as_stored(const struct source *source) {
    return source->is_chunked || source->is_unwritten;
}

// Only as far as it changes a value. NetCDF gives every variable a marker.
static struct hash hash_encoding(struct hash hash, const struct encoding *encoding, bool met_marker) {
    if (encoding_changes_values(encoding)) {
        hash = hash_number(hash_number(hash, encoding->stored), encoding->flipped_bits);
        hash = hash_bytes(hash, (double[]){encoding->scale, encoding->offset}, 2 * sizeof(double));
    }
    if (!encoding || encoding->marker_count == 0 || !met_marker)
        return hash;
    return hash_bytes(hash, encoding->markers, encoding->marker_count * (int64_t)sizeof *encoding->markers);
}

// One slab's, and of values that count as stored, all.
static struct hash hash_item(struct digester *digester, const struct item *item, const struct source *source,
                             struct range run, bool as_stored) {
    digester->met_marker = as_stored; // for all that is known
    return dtype_is_words(source->type) ? hash_big(digester, item, source->type, run)
           : as_stored                  ? hash_stored(digester, item, source)
                                        : hash_values(digester, item, source, run);
}

static bool slab_counts_as_stored(const struct source *source) {
    return !source->varies && may_count_as_stored(source) && source_bytes(source) > MOST_DECODED_BYTES;
}

static void note_slab(const struct digester *digester, struct source *source, int64_t slab,
                      struct hash values) {
    source->last_hashed.is_known =
        !digester->met_fault && !digester->is_short_of_memory && !stop_is_overdue();
    source->last_hashed.slab = slab;
    source->last_hashed.hash =
        hash_encoding(hash_number(values, source->type), source->encoding, digester->met_marker);
}

bool digest_of_slab(struct problem_file *file, const struct job_record *record, int input, int64_t slab,
                    struct hash *hash) {
    struct source *source = &file->jobs[record - file->jobs].sources[input];
    if (!source->last_hashed.is_known || source->last_hashed.slab != slab) {
        const struct item *item = open_input(file, record, input);
        if (!item)
            return false;
        struct digester digester = {file, (int)max_size(file->read_threads, 1)};
        int64_t each = array_elements(&record->job.inputs[input]);
        note_slab(&digester, source, slab,
                  hash_item(&digester, item, source, (struct range){slab * each, each},
                            slab_counts_as_stored(source)));
        watch_note_read(file->watch, record->files);
        free(digester.buffer);
    }
    *hash = source->last_hashed.hash;
    return source->last_hashed.is_known;
}

static struct hash hash_input(struct digester *digester, struct hash hash, struct job_record *record,
                              int input) {
    struct source *source = &record->sources[input];
    digester->earlier_bytes += digester->input_bytes;
    digester->input_bytes = source_bytes(source);
    stage_reach(digester->earlier_bytes);
    hash = hash_text(hash, record->schema->inputs[input].name);
    hash = hash_number(hash_number(hash, source->type), source->half_precision);
    hash = hash_bytes(hash, source->shape, source->axes * (int64_t)sizeof *source->shape);
    if (digester->is_outline)
        return hash_bytes(hash, &source->parameter_hash, sizeof source->parameter_hash);
    bool as_stored = may_count_as_stored(source) && !digester->decodes_all;
    struct hash values;
    if (source->values && !as_stored) { // which are one block
        values = hash_bytes(hash_number((struct hash){0}, 0), source->values, source_bytes(source));
        digester->met_marker =
            has_marker(source->encoding, source->type, source->values, source_elements(source));
    } else {
        const struct item *item = open_input(digester->file, record, input);
        if (!item)
            return hash_number(hash, UNREADABLE);
        digester->met_fault = false;
        values = hash_item(digester, item, source, (struct range){0, item->elements}, as_stored);
        if (!source->varies && as_stored == slab_counts_as_stored(source)) // which saves reading it again
            note_slab(digester, source, 0, values);
    }
    return hash_encoding(hash_bytes(hash, &values, sizeof values), source->encoding, digester->met_marker);
}

// Fields count by name, and options only unless they are 0, so that adding one to a kind changes no digest.
static struct hash hash_job(struct digester *digester, struct hash hash, struct job_record *record) {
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

static int64_t bytes_of_inputs(const struct problem_file *file, bool only_as_stored) {
    int64_t bytes = 0;
    for (int64_t i = 0; i < file->job_count; i++)
        for (const struct source *source = file->jobs[i].sources; source < file->jobs[i].sources + MAX_INPUTS;
             source++)
            bytes =
                size_add(bytes, !only_as_stored || may_count_as_stored(source) ? source_bytes(source) : 0);
    return bytes;
}

bool digest_may_be_outline(const struct problem_file *file, int64_t shards) {
    return shards > 1 && bytes_of_inputs(file, false) > MOST_REREAD_BYTES;
}

bool digest_compute(struct problem_file *file, int threads, bool is_outline, struct digest *digest) {
    struct span span = span_begin(PHASE_DIGEST);
    stage_begin("computing the digest", NULL, bytes_of_inputs(file, false));
    struct digester digester = {file, threads, bytes_of_inputs(file, true) <= MOST_DECODED_BYTES, is_outline,
                                true};
    digest->is_outline = is_outline;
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
