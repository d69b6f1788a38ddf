// Benchmark rows of the kind `scan`. The error that a long sum is allowed would hide a wrong element. So a
// line is the differences of random numbers on a fixed grid, and its prefixes must be exactly those numbers.
#include "jobs/common/tools/bench_table.h"
#include "jobs/scan/fields.h"
#include "util/draws.h"

#define FLAT ((int64_t)1 << 28)

// A modulus is the length of the segments.
static const struct bench_row rows[] = {
    {"scan-2049x1023x127-0", LIST_GPU, 1, 1, 2049, DTYPE_F32, .inner = 129921},
    {"scan-2049x1023x127-1", LIST_GPU, 1, 2049, 1023, DTYPE_F32, .inner = 127},
    {"scan-2049x1023x127-2", LIST_GPU, 1, 2096127, 127, DTYPE_F32, .inner = 1},
    {"scan-flat", LIST_GPU, 1, 1, FLAT, DTYPE_F32, .inner = 1},
    {"scan-flat-backwards", LIST_GPU, 1, 1, FLAT, DTYPE_F32, BENCH_EXCLUSIVE | BENCH_REVERSE, .inner = 1},
    {"scan-flat-f64", LIST_GPU, 1, 1, FLAT, DTYPE_F64, .inner = 1},
    {"scan-flat-i64", LIST_GPU, 1, 1, FLAT, DTYPE_I64, .inner = 1},
    {"scan-segments-1", LIST_GPU, 1, 1, FLAT, DTYPE_F32, .modulus = 1, .inner = 1},
    {"scan-segments-1000", LIST_GPU, 1, 1, FLAT, DTYPE_F32, .modulus = 1000, .inner = 1},
    {"scan-segments-1e6", LIST_GPU, 1, 1, FLAT, DTYPE_F32, .modulus = 1000000, .inner = 1},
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

// Float32 holds the difference of two of these exactly.
static inline int64_t prefix_through(int64_t index) {
    return (int64_t)(draw_word(0, index) >> 41);
}

// For both x and y.
static void fill(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    const struct bench_row row = bench_problems_of(instance)->row;
    int64_t slab = row.modulus ? (int64_t)row.modulus : row.cols * row.inner;
    int64_t back = row.variant & BENCH_REVERSE ? row.inner : -row.inner;
    bool is_input = instance->input == SCAN_X;
    bool is_exclusive = !is_input && row.variant & BENCH_EXCLUSIVE;
    for (int64_t i = 0, place = first % slab; i < count; i++, place = place + 1 < slab ? place + 1 : 0) {
        int64_t element = is_exclusive ? 0 : prefix_through(first + i);
        if ((is_input || is_exclusive) && place + back >= 0 && place + back < slab)
            element += (is_input ? -1 : 1) * prefix_through(first + i + back);
        if (dtype_is_real(row.type))
            store_real(values, row.type, i, (double)element * 0x1p-23);
        else
            store_integer(values, row.type, i, (uint64_t)element);
    }
}

static void fill_ids(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    for (int64_t i = 0; i < count; i++)
        ((uint32_t *)values)[i] =
            (uint32_t)((uint64_t)(first + i) / bench_problems_of(instance)->row.modulus);
}

static bool describe(const struct bench_row *row, struct bench_problems *problems) {
    struct job_record *record = &problems->spec.record;
    record->option_given[SCAN_AXIS] = true;
    record->job.options[SCAN_AXIS] = 1;
    record->job.options[SCAN_EXCLUSIVE] = (row->variant & BENCH_EXCLUSIVE) != 0;
    record->job.options[SCAN_REVERSE] = (row->variant & BENCH_REVERSE) != 0;
    problems->spec.arrays[SCAN_X] = problems->known[SCAN_Y] =
        (struct array_spec){fill, row->type, {3, {row->rows, row->cols, row->inner}}};
    if (row->modulus)
        problems->spec.arrays[SCAN_SEGMENTS] = (struct array_spec){fill_ids, DTYPE_U32, {1, {row->cols}}};
    return true;
}

const struct bench_table scan_bench = {rows, describe, .shrink = shrink};
