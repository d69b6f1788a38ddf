// How `gen` and `import` make the inputs of `rref`.
//
// Integer matrices, which do not depend on the modulus.
//
// One of given rank r is F·M. F is in column echelon form, with r pivots of 1 and random entries below them.
// M is in row echelon form, also with pivots of 1: a column of the product is its own column of F, if it has
// one, plus or minus a few earlier columns. Nothing overflows, so the rank is r modulo every prime.
#include "core/kernels/bits.h"
#include "jobs/common/tools/generator_parts.h"
#include "jobs/rref/fields.h"

#include "jobs/common/tools/tools.h"
#include <inttypes.h>

enum { SQUARE, ROWS, COLS, RANK, RANGE, BITS, SIDES, STORAGE, MODULUS };
enum { STORAGE_INTEGERS, STORAGE_BITS };
enum { STREAM_PIVOT_ROWS = FIRST_SPARE_STREAM, STREAM_PIVOT_COLS, STREAM_PARENTS };
enum { ENTRY_BITS = 24, GAIN_BITS = 63 - ENTRY_BITS, PARENTS = 4, SIDE_TERMS = 16 };

struct column {
    int64_t pivot; // its column of F, or INT64_MAX
    int64_t gain;  // the most by which its entries exceed F's
    int64_t top;   // its entry in row 0, which is never 0, so that no column is all zeros
    int64_t parents[PARENTS];
    int8_t signs[PARENTS]; // 0 for a parent that it does without
};

struct line {
    int64_t pivots_before;
    bool is_pivot;
};

// The rows, or columns, are cut into `rank` nearly equal stretches with one pivot each. The first line is
// one, or it would be all zeros.
static struct line line_at(uint64_t seed, int64_t lines, int64_t rank, int64_t index) {
    if (rank == 0)
        return (struct line){0, false};
    int128 phase = draw_index(seed, rank, rank);
    int64_t stretch = (int64_t)(((int128)(index + 1) * rank - phase - 1) / lines);
    int64_t start = (int64_t)(((int128)stretch * lines + phase) / rank);
    int64_t end = (int64_t)(((int128)(stretch + 1) * lines + phase) / rank);
    int64_t pivot = stretch == 0 ? 0 : start + draw_index(seed, stretch, end - start);
    return (struct line){stretch + (index > pivot), index == pivot};
}

static int64_t draw_signed(uint64_t seed, int64_t index, int bits) {
    return (int64_t)(draw_word(seed, index) >> (64 - bits)) - ((int64_t)1 << (bits - 1));
}

struct echelon_row {
    struct line line;
    uint64_t seed;
};

static struct echelon_row echelon_row(const struct gen_instance *instance, int64_t row) {
    return (struct echelon_row){line_at(instance_seed(instance, STREAM_PIVOT_ROWS),
                                        spec_size(instance->spec, ROWS), spec_size(instance->spec, RANK),
                                        row),
                                draw_word(instance_seed(instance, RREF_A), row)};
}

static inline int64_t echelon_entry(struct echelon_row row, int64_t col) {
    if (col < row.line.pivots_before)
        return draw_signed(row.seed, col, ENTRY_BITS);
    return col == row.line.pivots_before && row.line.is_pivot;
}

// Half of the columns go without their last parent. With an even number for all, or an odd one, a row could
// settle at 0 or 1 modulo 2.
static void prepare(const struct gen_instance *instance) {
    int64_t cols = spec_size(instance->spec, COLS);
    struct column *columns = instance->scratch;
    uint64_t seed = instance_seed(instance, STREAM_PARENTS);
    for (int64_t j = 0; j < cols; j++) {
        struct line line =
            line_at(instance_seed(instance, STREAM_PIVOT_COLS), cols, spec_size(instance->spec, RANK), j);
        struct column column = {line.is_pivot ? line.pivots_before : INT64_MAX, .gain = 1, .top = j == 0};
        for (int i = 0; i < PARENTS && j > 0; i++) {
            int64_t parent = draw_index(seed, PARENTS * j + i, j);
            uint64_t bits = draw_word(seed, PARENTS * j + i);
            while (columns[parent].gain >= ((int64_t)1 << GAIN_BITS) / PARENTS)
                parent /= 2;
            column.parents[i] = parent;
            column.signs[i] = (int8_t)(i == PARENTS - 1 && bits & 2 ? 0 : bits & 1 ? 1 : -1);
            column.gain += column.signs[i] ? columns[parent].gain : 0;
            column.top += column.signs[i] * columns[parent].top;
        }
        if (column.top == 0) {
            column.signs[0] = (int8_t)-column.signs[0];
            column.top = column.signs[0] * (2 * columns[column.parents[0]].top);
        }
        columns[j] = column;
    }
}

static void fill_ranked(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    int64_t cols = spec_size(instance->spec, COLS);
    const struct column *columns = instance->scratch;
    for (int64_t done = 0; done < count; done += cols) {
        struct echelon_row row = echelon_row(instance, (first + done) / cols);
        int64_t *entries = (int64_t *)values + done;
        entries[0] = echelon_entry(row, columns[0].pivot);
        for (int64_t j = 1; j < cols; j++) {
            int64_t entry = echelon_entry(row, columns[j].pivot);
            for (int i = 0; i < PARENTS; i++)
                entry += columns[j].signs[i] * entries[columns[j].parents[i]];
            entries[j] = entry;
        }
    }
}

// Each side is a combination of columns of F, and so has a solution.
static void fill_consistent_sides(const struct gen_instance *instance, int64_t first, int64_t count,
                                  void *values) {
    int64_t sides = spec_size(instance->spec, SIDES);
    uint64_t rank = instance->spec->values[RANK];
    for (int64_t i = 0; i < count; i++) {
        struct echelon_row row = echelon_row(instance, (first + i) / sides);
        uint64_t seed = draw_word(instance_seed(instance, RREF_B), (first + i) % sides);
        int64_t sum = 0;
        for (int64_t term = 0; term < SIDE_TERMS; term++) {
            int64_t col = term == 0 ? 0 : (int64_t)draw_below(seed, SIDE_TERMS + term, rank);
            sum += draw_signed(seed, term, 32) * echelon_entry(row, col);
        }
        ((int64_t *)values)[i] = sum;
    }
}

static struct array_spec matrix_spec(const struct gen_spec *spec) {
    struct extents extents = {2, {spec_size(spec, ROWS), spec_size(spec, COLS)}};
    return spec->has[RANK]
               ? (struct array_spec){fill_ranked, DTYPE_I64, extents, .prepare = prepare,
                                     .scratch_bytes = size_mul(extents.shape[1], sizeof(struct column))}
               : uniform_integers(spec, RANGE, extents);
}

static void prepare_bits(const struct gen_instance *instance) {
    if (instance->spec->has[RANK])
        prepare(instance);
}

// The lowest bits of the matrix that `a` would be. Its rows go after its own scratch.
static void fill_bits(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    struct array_spec a = matrix_spec(instance->spec);
    struct gen_instance as_a = *instance;
    as_a.input = RREF_A;
    int64_t cols = a.extents.shape[1];
    int64_t bytes = ceil_div(cols, 8);
    void *row = (char *)instance->scratch + a.scratch_bytes;
    for (int64_t done = 0; done < count; done += bytes) {
        a.fill(&as_a, (first + done) / bytes * cols, cols, row);
        for (int64_t j = 0; j < bytes; j++)
            ((uint8_t *)values)[done + j] = reverse_bits(reduced_byte(row, a.type, cols, j));
    }
}

static void pack(struct gen_spec *spec) {
    struct array_spec *a = &spec->arrays[RREF_A];
    int64_t cols = spec_size(spec, COLS);
    spec->arrays[RREF_A_BITS] =
        (struct array_spec){fill_bits,
                            DTYPE_U8,
                            {2, {spec_size(spec, ROWS), ceil_div(cols, 8)}},
                            .extra_draws = 7,
                            .prepare = prepare_bits,
                            .scratch_bytes = size_add(a->scratch_bytes, size_mul(cols, 8))};
    a->fill = NULL;
    spec->record.job.options[RREF_COLS] = cols;
    spec->record.option_given[RREF_COLS] = true;
}

static bool plan(struct gen_spec *spec) {
    if (!spec_default_pair(spec, SQUARE))
        return report_error("gen rref needs --n, or --rows and --cols");
    bool is_packed = spec->has[STORAGE] && spec->values[STORAGE] == STORAGE_BITS;
    if (spec->has[BITS] && (spec->has[RANK] || is_packed))
        return report_error("--bits cannot go with --rank or --storage bits");
    struct array_spec *a = &spec->arrays[RREF_A];
    *a = matrix_spec(spec);
    if (spec->has[RANK]) {
        if (spec->has[RANGE])
            return report_error("--range cannot go with --rank, whose entries follow from the construction");
        if (spec_size(spec, RANK) > min_size(spec_size(spec, ROWS), spec_size(spec, COLS)))
            return report_error("--rank %" PRIu64 " is more than a matrix of shape %s can have",
                                spec->values[RANK], strbuf_shape(2, a->extents.shape).text);
    }
    if (!spec_add_sides(spec, RREF_A, RREF_B, spec_size(spec, SIDES)))
        return false;
    if (spec->has[RANK] && spec->arrays[RREF_B].fill)
        spec->arrays[RREF_B].fill = fill_consistent_sides;
    if (is_packed)
        pack(spec);
    return spec_has_one_size(spec, RANGE);
}

static const char *const storages[] = {"integers", "bits", NULL};

const struct generator rref_generator = {
    "dense integer matrices, the same for every modulus",
    {[SQUARE] = LENGTH_PARAMETER("n", "both rows and columns", .effect = KEEPS_DRAWS),
     [ROWS] = LENGTH_PARAMETER("rows", "rows, in place of --n"),
     [COLS] = LENGTH_PARAMETER("cols", "columns, in place of --n"),
     [RANK] = LENGTH_PARAMETER("rank", "the exact rank, modulo every prime", .attribute = "given_rank"),
     [RANGE] = RANGE_OF_ENTRIES,
     [BITS] = BITS_OF_ENTRIES,
     [SIDES] = LENGTH_PARAMETER("nrhs", "right-hand sides", .effect = KEEPS_DRAWS, .fallback = "0"),
     [STORAGE] = {"storage", "bits writes a_bits, for --modulus 2", PARAMETER_CHOICE, KEEPS_DRAWS,
                  .choices = storages},
     [MODULUS] = {"modulus", "primes", PARAMETER_PRIME, KEEPS_ARRAYS, 2, UINT64_MAX, .is_required = true}},
    .plan = plan};

static const char *unless_prime(uint64_t value) {
    return is_prime(value) ? NULL : "a prime; primes:FROM:COUNT lists some";
}

const struct importer rref_importer = {.summary = "a matrix of integers; --b has right-hand sides",
                                       .default_for = CONTENT_EXACT_MATRIX,
                                       .input = "a",
                                       .second_input = "b",
                                       .packed_input = "a_bits",
                                       .need = NEED_INTEGER,
                                       .shape = import_shape_system,
                                       .parameter_fault = unless_prime};
