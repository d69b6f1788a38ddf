// Reading inputs.
#include "io/h5/chunks.h"
#include "io/h5/file_order.h"
#include "io/problem/open_inputs.h"

#include <stdlib.h>
#include <string.h>

void close_inputs(struct open_inputs *open) {
    for (int input = 0; input < MAX_INPUTS; input++)
        item_close(&open->items[input]);
    open->record = NULL;
}

struct cache_need job_cache_need(const struct job_record *record) {
    struct cache_need need = {0};
    for (const struct source *source = record->sources; source < record->sources + MAX_INPUTS; source++)
        need = (struct cache_need){size_add(need.least, chunks_least_cache_bytes(source)),
                                   size_add(need.wanted, chunks_cache_bytes(source))};
    return need;
}

// Each input gets its least, if all can, and then a share of what is left.
static int64_t cache_share(const struct problem_file *file, const struct job_record *record, int input) {
    struct cache_need all = job_cache_need(record);
    int64_t least = chunks_least_cache_bytes(&record->sources[input]);
    int64_t spare = chunks_cache_bytes(&record->sources[input]) - least;
    if (all.least >= file->most_cache_bytes)
        return (int64_t)((double)least / (double)all.least * (double)file->most_cache_bytes) + 1;
    return least + min_size(spare, (file->most_cache_bytes - all.least) / MAX_INPUTS);
}

// A virtual dataset over a numbered series of files grows when one is added, which no watch can see.
static bool has_shape_of(const struct item *item, const struct source *source) {
    return item->axes == source->axes &&
           memcmp(item->shape, source->shape, (size_t)item->axes * sizeof *item->shape) == 0;
}

const struct item *open_input(struct problem_file *file, const struct job_record *record, int input) {
    struct open_inputs *open = file->open;
    hdf_start_thread();
    if (open->record != record)
        close_inputs(open);
    open->record = record;
    struct item *item = &open->items[input];
    if (item->id <= 0 && watch_check(file->watch, record->files)) {
        hid_t group = H5Gopen2(open->file, record->path, H5P_DEFAULT);
        const struct source *source = &record->sources[input];
        const char *name = record->schema->inputs[input].name;
        if (chunks_cache_bytes(source) == 0)
            item_open(item, group, name, source->attribute);
        else if (item_open_uncached(item, group, name))
            item->cache = chunk_cache_open(item, source->direction, cache_share(file, record, input),
                                           file->inflate_threads);
        H5Gclose(group);
        if (item->id > 0 && !has_shape_of(item, source)) {
            watch_report_change(file->watch);
            item_close(item);
        }
    }
    return item->id > 0 ? item : NULL;
}

// The same tile, in the file's order, of `layers` consecutive layers in each of some consecutive slabs.
// More than one of either means whole arrays.
struct request {
    const struct job_record *record;
    int input;
    struct tile tile;
    struct tile whole; // a layer, in the file
    struct range layers;
    struct range slabs;
    struct statuses *statuses;
};

static void convert(const struct request *request, struct conversion conversion, void *data) {
    struct tile tile = request->tile;
    int64_t each = request->layers.count * tile.rows * tile.cols;
    int64_t total = request->slabs.count * each;
    int64_t size = dtype_size(conversion.wanted);
    bool batched = request->record->job.inputs[request->input].batched;
    struct strbuf why;
    for (int64_t bad = convert_until_fault(conversion, data, 0, total, &why); bad < total;) {
        int64_t problem = bad / each;
        int64_t row = request->layers.first * request->whole.rows + tile.row + bad % each / tile.cols;
        int64_t element = row * request->whole.cols + tile.col + bad % tile.cols;
        struct statuses spoilt =
            statuses_slice(request->statuses, problem, batched ? 1 : request->statuses->count);
        statuses_reject_all_like(
            &spoilt, STATUS_INVALID,
            (struct problem_error){.input = request->input, .element = element, .text = why});
        memset((char *)data + problem * each * size, 0, (size_t)(each * size));
        bad = convert_until_fault(conversion, data, (problem + 1) * each, total, &why);
    }
}

static bool fetch(struct problem_file *file, const struct request *request, struct conversion conversion,
                  void *data) {
    const struct job_array *array = &request->record->job.inputs[request->input];
    struct tile tile = request->tile;
    int64_t slab = request->slabs.first * array_layers(array) + request->layers.first;
    int64_t first = (slab * request->whole.rows + tile.row) * request->whole.cols;
    int64_t count = request->slabs.count * request->layers.count * tile.rows * tile.cols;
    bool is_run = tile.cols == request->whole.cols;
    const struct source *source = &request->record->sources[request->input];
    if (is_run && source->values && conversion.read == source->type) {
        memcpy(data, (const char *)source->values + first * dtype_size(source->type),
               (size_t)(count * dtype_size(source->type)));
        convert(request, conversion, data);
        return true;
    }
    const struct item *item = open_input(file, request->record, request->input);
    if (!item)
        return false;
    if (is_run && item_read_directly(item, conversion, first, count, data, file->read_threads))
        return true;
    bool read = is_run ? item_read_run(item, conversion.read, first, count, data)
                       : item_read_tile(item, conversion.read, slab, tile, data);
    if (read)
        convert(request, conversion, data);
    return read;
}

// The statuses are those of the slabs from `slab` on, or of the problems that share that one.
static void read_tiles(struct problem_file *file, const struct job_record *record, int input, int64_t slab,
                       struct range layers, struct tile tile, struct statuses *statuses, void *data) {
    const struct job *job = &record->job;
    const struct job_array *array = &job->inputs[input];
    const struct input_field *field = &record->schema->inputs[input];
    struct request request = {.record = record,
                              .input = input,
                              .tile = tile_in_file(job, array, tile),
                              .whole = tile_in_file(job, array, whole_layer(array)),
                              .layers = layers,
                              .slabs = {slab, array->batched ? statuses->count : 1},
                              .statuses = statuses};
    int64_t elements = request.slabs.count * layers.count * tile.rows * tile.cols;
    size_t bytes = (size_t)(elements * dtype_size(array->type));
    if (bytes == 0)
        return;
    struct conversion conversion = conversion_for(&record->sources[input], array->type, field->finite);
    bool transposed = is_transposed(job, array);
    void *scratch = transposed ? malloc(bytes) : NULL;
    void *as_read = transposed ? scratch : data;
    if ((scratch || !transposed) && fetch(file, &request, conversion, as_read)) {
        if (transposed)
            transpose_each(data, as_read, conversion.wanted, request.slabs.count * layers.count,
                           request.tile.rows, request.tile.cols);
        if (conversion.wanted != array->type)
            cast_widen_to_complex(data, array->type, elements);
        if (array->spare_bits && tile.col + tile.cols == array->cols)
            reject_spare_bits(
                job, input,
                matrix_cols(matrix_dense(data, DTYPE_U8, elements / tile.cols, tile.cols), tile.cols - 1, 1),
                tile.row, statuses);
    } else {
        statuses_reject_all(statuses, STATUS_FAILED,
                            strbuf_format("%s cannot be read: %s", field->name, hdf_cause().text));
        memset(data, 0, bytes);
    }
    watch_note_read(file->watch, record->files);
    free(scratch);
}

static void read_slabs(struct problem_file *file, const struct job_record *record, int input, int64_t slab,
                       struct statuses *statuses, void *data) {
    const struct job_array *array = &record->job.inputs[input];
    read_tiles(file, record, input, slab, (struct range){0, array_layers(array)}, whole_layer(array),
               statuses, data);
}

// Reads each of the slabs once, and gives the problems copies.
static void read_repeated(struct problem_file *file, const struct job_record *record, int input,
                          struct range slabs, struct statuses *statuses, char *data) {
    int64_t bytes = array_bytes(&record->job.inputs[input]);
    char *values = calloc((size_t)slabs.count, (size_t)bytes + 1);
    if (!values) {
        statuses_reject_all(statuses, STATUS_TOO_LARGE,
                            strbuf_format("there is no host memory to read its inputs"));
        memset(data, 0, (size_t)(statuses->count * bytes));
        return;
    }
    struct error_list errors = {0};
    struct statuses of_slabs = {slabs.first, slabs.count, (uint8_t *)values + slabs.count * bytes, &errors};
    read_slabs(file, record, input, slabs.first, &of_slabs, values);
#pragma omp parallel for num_threads(                                                                        \
    statuses->count *bytes > MIB && file->read_threads > 1 ? file->read_threads : 1)
    for (int64_t i = 0; i < statuses->count; i++)
        memcpy(data + i * bytes,
               values + (input_slab(record, input, statuses->first + i) - slabs.first) * bytes,
               (size_t)bytes);
    bool are_sound = statuses_are_all(&of_slabs, STATUS_OK);
    error_list_sort(&errors);
    for (int64_t i = 0; !are_sound && i < statuses->count; i++) {
        int64_t slab = input_slab(record, input, statuses->first + i);
        const struct problem_error *error = error_list_find(&errors, slab);
        if (!statuses_is_open(&of_slabs, slab - slabs.first))
            statuses_reject_like(statuses, i, of_slabs.status_codes[slab - slabs.first],
                                 error ? *error : (struct problem_error){.input = NO_INPUT});
    }
    error_list_free(&errors);
    free(values);
}

void problem_file_read(struct problem_file *file, const struct job_record *record, int input,
                       struct statuses *statuses, void *data) {
    const struct job_array *array = &record->job.inputs[input];
    if (!input_is_repeated(record, input)) {
        if (array->present)
            read_slabs(file, record, input, input_slab(record, input, statuses->first), statuses, data);
        return;
    }
    for (int64_t done = 0; done < statuses->count;) {
        struct range problems = {statuses->first + done, statuses->count - done};
        struct range slabs = grid_span(&record->grid, record->sources[input].varies, &problems);
        struct statuses part = statuses_slice(statuses, done, problems.count);
        read_repeated(file, record, input, slabs, &part, (char *)data + done * array_bytes(array));
        done += problems.count;
    }
}

bool problem_file_read_tile(struct problem_file *file, const struct job_record *record, int input,
                            struct tile tile, struct statuses *statuses, void *data) {
    const struct job_array *array = &record->job.inputs[input];
    int64_t layer_rows = array_layer_rows(array);
    for (int64_t done = 0; done < tile.rows;) {
        int64_t row = (tile.row + done) % layer_rows;
        struct tile part = {row, tile.col, min_size(tile.rows - done, layer_rows - row), tile.cols};
        read_tiles(file, record, input, input_slab(record, input, statuses->first),
                   (struct range){(tile.row + done) / layer_rows, 1}, part, statuses,
                   (char *)data + done * tile.cols * dtype_size(array->type));
        done += part.rows;
    }
    return statuses_is_open(statuses, 0);
}
