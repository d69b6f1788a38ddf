#include "runtime/file_access.h"

#include "jobs/common/fold.h"
#include "util/timeline.h"

// The part of a tile of a folded array that is one problem's.
struct problem_tile {
    struct tile tile;     // in that problem's own array
    struct matrix place;  // within the folded tile
    struct matrix buffer; // dense, and that very place if it is the whole tile
};

static struct problem_tile problem_tile_of(const struct file_access *access, const struct job_array *array,
                                           struct tile tile, void *data, int64_t problem) {
    int64_t first = max_size(tile.col, problem * array->cols);
    int64_t cols = min_size(tile.col + tile.cols, (problem + 1) * array->cols) - first;
    return (struct problem_tile){
        {tile.row, first % array->cols, tile.rows, cols},
        matrix_cols(matrix_dense(data, array->type, tile.rows, tile.cols), first - tile.col, cols),
        matrix_dense(cols == tile.cols ? data : access->scratch, array->type, tile.rows, cols)};
}

static struct range problems_in(const struct job_array *array, struct tile tile) {
    int64_t first = tile.col / array->cols;
    return (struct range){first, ceil_div(tile.col + tile.cols, array->cols) - first};
}

// Zeros stand in for the sides of a problem that is rejected, so that the others go on.
static void read_folded(const struct file_access *access, struct tile tile, void *data) {
    const struct job_array *array = &access->record->job.inputs[INPUT_SIDES];
    struct range problems = problems_in(array, tile);
    for (int64_t i = problems.first; i < problems.first + problems.count; i++) {
        struct problem_tile part = problem_tile_of(access, array, tile, data, i);
        struct statuses own = statuses_slice(access->statuses, i, 1);
        if (!problem_file_read_tile(&access->state->problems, access->record, INPUT_SIDES, part.tile, &own,
                                    part.buffer.data))
            matrix_zero(part.place);
        else if (part.buffer.data != data)
            matrix_copy(part.place, part.buffer);
    }
}

// A fault in it is that of all the problems.
static bool read_common(const struct file_access *access, int input, struct tile tile, void *data) {
    struct error_list errors = FIRST_ERROR_ONLY;
    uint8_t status = STATUS_OK;
    bool open =
        problem_file_read_tile(&access->state->problems, access->record, input, tile,
                               &(struct statuses){access->statuses->first, 1, &status, &errors}, data);
    if (!open)
        statuses_reject_all_like(access->statuses, status, errors.errors[0]);
    return open;
}

bool file_access_read(void *context, int input, struct tile tile, void *data) {
    const struct file_access *access = context;
    struct span span = span_begin(PHASE_READ);
    bool open = true;
    if (input == INPUT_SIDES && access->statuses->count > 1)
        read_folded(access, tile, data);
    else
        open = read_common(access, input, tile, data);
    access->record->seconds.read += span_end(span);
    return open;
}

bool file_access_write(void *context, int output, struct tile tile, const void *data) {
    const struct file_access *access = context;
    const struct job_array *array = &access->record->job.outputs[output];
    struct span span = span_begin(PHASE_WRITE);
    bool is_folded = access->statuses->count > 1 && output_is_folded(&access->record->job, output);
    struct range problems = is_folded ? problems_in(array, tile) : (struct range){0, access->statuses->count};
    for (int64_t i = problems.first; i < problems.first + problems.count; i++) {
        struct problem_tile part = is_folded ? problem_tile_of(access, array, tile, (void *)data, i)
                                             : (struct problem_tile){tile, .buffer = {(void *)data}};
        if (part.buffer.data != data)
            matrix_copy(part.buffer, part.place);
        result_file_write_tile(access->state->results, access->record, output, access->statuses->first + i,
                               part.tile, part.buffer.data);
    }
    access->record->seconds.write += span_end(span);
    return result_file_is_sound(access->state->results);
}
