// Benchmark rows of the kind `scan`. A line is the differences of random numbers on a fixed grid, so its true
// prefixes are those numbers, and every element can be checked alone and exactly.
#include "jobs/common/tools/bench_case.h"
#include "jobs/scan/fields.h"
#include "util/draws.h"

#include "jobs/common/tools/tools.h"
#include <inttypes.h>

#define FLAT ((int64_t)1 << 28)

static const struct bench_row rows[] = {
    {"scan-2049x1023x127-0", LIST_GPU, 1, 1, 2049, DTYPE_F32, .inner = 129921},
    {"scan-2049x1023x127-1", LIST_GPU, 1, 2049, 1023, DTYPE_F32, .inner = 127},
    {"scan-2049x1023x127-2", LIST_GPU, 1, 2096127, 127, DTYPE_F32, .inner = 1},
    {"scan-flat", LIST_GPU, 1, 1, FLAT, DTYPE_F32, .inner = 1},
    {"scan-flat-backwards", LIST_GPU, 1, 1, FLAT, DTYPE_F32, BENCH_EXCLUSIVE | BENCH_REVERSE, .inner = 1},
    {"scan-flat-f64", LIST_GPU, 1, 1, FLAT, DTYPE_F64, .inner = 1},
    {"scan-flat-i64", LIST_GPU, 1, 1, FLAT, DTYPE_I64, .inner = 1},
    {"scan-narrow-0", LIST_GPU, 1, 1, FLAT / 4, DTYPE_F32, .inner = 4},
    {"scan-narrow-1", LIST_GPU, 1, FLAT / 4, 4, DTYPE_F32, .inner = 1},
    {"scan-257x1023x127-0", LIST_CPU, 1, 1, 257, DTYPE_F32, .inner = 129921},
    {"scan-257x1023x127-1", LIST_CPU, 1, 257, 1023, DTYPE_F32, .inner = 127},
    {"scan-257x1023x127-2", LIST_CPU, 1, 262911, 127, DTYPE_F32, .inner = 1},
    {"scan-flat-5e9", LIST_HUGE, 1, 1, 5000000001, DTYPE_F32, .inner = 1},
    {0}};

static struct bench_row shrink(struct bench_row row, int64_t factor) {
    int64_t *longest = row.rows > row.cols ? &row.rows : &row.cols;
    longest = row.inner > *longest ? &row.inner : longest;
    *longest = ceil_div(*longest, factor);
    return row;
}

static void describe(const struct bench_row *row, struct job_record *record) {
    record->sources[SCAN_X] = (struct source){
        .present = true, .type = row->type, .axes = 3, .shape = {row->rows, row->cols, row->inner}};
    record->option_given[SCAN_AXIS] = true;
    record->job.options[SCAN_AXIS] = 1;
    record->job.options[SCAN_EXCLUSIVE] = (row->variant & BENCH_EXCLUSIVE) != 0;
    record->job.options[SCAN_REVERSE] = (row->variant & BENCH_REVERSE) != 0;
}

static struct bench_work work(const struct bench_row *row, bool on_gpu) {
    (void)row;
    (void)on_gpu;
    return (struct bench_work){0, PEAK_COPY, 1};
}

// Goes through the elements in memory order.
struct walk {
    const struct bench_row *row;
    int64_t index;
    int64_t in_slab, slab_size;
};

static struct walk walk_from(const struct bench_row *row, int64_t index) {
    return (struct walk){row, index, index % (row->cols * row->inner), row->cols * row->inner};
}

static inline void walk_on(struct walk *walk) {
    walk->index++;
    walk->in_slab = walk->in_slab + 1 < walk->slab_size ? walk->in_slab + 1 : 0;
}

// Float32 holds the difference of two of these exactly.
static inline int64_t prefix_through(const struct walk *walk, bool is_previous) {
    int64_t step = !is_previous                         ? 0
                   : walk->row->variant & BENCH_REVERSE ? walk->row->inner
                                                        : -walk->row->inner;
    bool exists = walk->in_slab + step >= 0 && walk->in_slab + step < walk->slab_size;
    return exists ? (int64_t)(draw_word(0, walk->index + step) >> 41) : 0;
}

static void generate_run(const struct bench_row *row, int input, int64_t first, int64_t count, void *data) {
    (void)input;
    struct walk walk = walk_from(row, first);
    for (int64_t i = 0; i < count; i++, walk_on(&walk)) {
        int64_t element = prefix_through(&walk, false) - prefix_through(&walk, true);
        if (dtype_is_real(row->type))
            store_real(data, row->type, i, (double)element * 0x1p-23);
        else
            store_integer(data, row->type, i, (uint64_t)element);
    }
}

// Returns the first wrong element, or INT64_MAX.
static int64_t check_run(const struct bench_row *row, int64_t first, struct matrix found) {
    struct walk walk = walk_from(row, first);
    for (int64_t i = 0; i < found.rows; i++, walk_on(&walk)) {
        int64_t prefix = prefix_through(&walk, row->variant & BENCH_EXCLUSIVE);
        if (dtype_is_real(row->type) ? load_real(found.data, row->type, i) != (double)prefix * 0x1p-23
                                     : load_integer(found.data, row->type, i) != (uint64_t)prefix)
            return first + i;
    }
    return INT64_MAX;
}

static void verify(struct bench_case *bench) {
    bench_case_require_ok(bench);
    int64_t wrong = INT64_MAX;
    for (int64_t line = 0, lines = bench->outputs[SCAN_Y].rows; line < lines && wrong == INT64_MAX;) {
        struct matrix host = bench_case_output_lines(bench, SCAN_Y, line, lines - line);
#pragma omp parallel for num_threads(bench->backend->threads) reduction(min : wrong)
        for (int64_t i = 0; i < host.rows; i += BENCH_RUN)
            wrong = min_size(wrong, check_run(&bench->row, line + i,
                                              matrix_rows(host, i, min_size(BENCH_RUN, host.rows - i))));
        line += host.rows;
    }
    if (wrong != INT64_MAX)
        bench_case_fail(bench, strbuf_format("element %" PRId64 " is wrong", wrong));
}

const struct bench_table scan_bench = {.rows = rows,
                                       .resident_batch_outputs = 1 << SCAN_Y,
                                       .shrink = shrink,
                                       .describe = describe,
                                       .work = work,
                                       .generate_run = generate_run,
                                       .verify = verify};
