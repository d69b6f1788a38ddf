// Verifying `scan`, by going along each line one element after another.
#include "jobs/common/tools/verifier.h"
#include "jobs/scan/fields.h"

#include "jobs/common/tools/tools.h"
#include <float.h>
#include <inttypes.h>

enum { EXACT, SUM_WITHIN_PROMISE, PRODUCT_WITHIN_ROUNDING, SUM_OVERFLOWS };
enum { Y = MAX_INPUTS + SCAN_Y, MOST_LINES = 1 << 20, GROUP = 128 };

// What a line's elements so far come to.
struct prefix {
    uint64_t integer, id;
    bool has_wrapped;
    double real;
    double rest;      // of a sum, what rounding took; of a product, its power of two
    double magnitude; // of a sum, Σ|x|; of a product, its factors
    double special;   // of a sum, its terms that are not finite
};

// Some rows of `inner` elements each, or part of one, numbered in the scan's own direction.
struct block {
    enum dtype type;
    enum scan_op op;
    bool exclusive, reverse, may_wrap, skips_nan;
    int64_t length, first_row, rows, width;
    const void *x, *y;
    struct matrix ids;             // of each element, or else
    uint64_t *row_ids;             // of each row; or neither
    struct prefix *before, *after; // per column, for lines that cross the block's ends
    int64_t misfit;                // the first, by its position in the block
    bool overflows;
};

static struct prefix start_of_line(enum dtype type, enum scan_op op) {
    uint64_t highest = type == DTYPE_I64 ? INT64_MAX : UINT64_MAX;
    const struct prefix starts[] = {[SCAN_SUM] = {0},
                                    [SCAN_PROD] = {1, .real = 1},
                                    [SCAN_MIN] = {highest, .real = INFINITY},
                                    [SCAN_MAX] = {highest + 1, .real = -INFINITY}};
    return starts[op];
}

SHARED_INLINE uint128 extended(enum dtype type, uint64_t x) {
    return type == DTYPE_I64 ? (uint128)(int64_t)x : x;
}

SHARED_INLINE void take_integer(struct prefix *prefix, enum dtype type, enum scan_op op, uint64_t x) {
    bool is_less = type == DTYPE_I64 ? (int64_t)x < (int64_t)prefix->integer : x < prefix->integer;
    if (op == SCAN_MIN || op == SCAN_MAX) {
        prefix->integer = is_less == (op == SCAN_MIN) ? x : prefix->integer;
        return;
    }
    uint128 a = extended(type, prefix->integer);
    uint128 exact = op == SCAN_SUM ? a + extended(type, x) : a * extended(type, x);
    prefix->integer = (uint64_t)exact;
    prefix->has_wrapped |= exact != extended(type, prefix->integer);
}

SHARED_INLINE void take_factor(struct prefix *prefix, double x) {
    double product = prefix->real * x;
    if (!isnormal(product)) {
        int exponents[2] = {0};
        product = frexp(prefix->real, &exponents[0]) * frexp(x, &exponents[1]);
        prefix->rest += exponents[0] + exponents[1];
    }
    prefix->real = product;
    prefix->magnitude++;
}

SHARED_INLINE void take_real(struct prefix *prefix, enum scan_op op, double x) {
    if (op == SCAN_SUM && !isfinite(x)) {
        prefix->special += x;
    } else if (op == SCAN_SUM) {
        double sum = prefix->real + x;
        double added = sum - prefix->real;
        prefix->rest += (prefix->real - (sum - added)) + (x - added);
        prefix->real = sum;
        prefix->magnitude += fabs(x);
    } else if (op == SCAN_PROD) {
        take_factor(prefix, x);
    } else if (isnan(x) || (op == SCAN_MIN ? x < prefix->real : x > prefix->real)) {
        prefix->real = x;
    }
}

// A result may overflow if the true one is within the tolerance of doing so.
SHARED_INLINE bool is_near(enum dtype type, double y, long double exact, long double tolerance) {
    if (fabsl(y - exact) <= tolerance)
        return true;
    if (!isfinite(exact))
        return isnan(exact) ? isnan(y) : y == exact;
    return isinf(y) && (y > 0 ? exact : -exact) + tolerance >= (type == DTYPE_F32 ? FLT_MAX : DBL_MAX);
}

SHARED_INLINE bool real_fits(struct block *block, enum dtype type, enum scan_op op,
                             const struct prefix *prefix, double y) {
    double epsilon = type == DTYPE_F32 ? FLT_EPSILON : DBL_EPSILON;
    if (op == SCAN_SUM) {
        if (fabs(y - prefix->real - prefix->rest - prefix->special) <= 64 * epsilon * prefix->magnitude &&
            isfinite(prefix->magnitude))
            return true;
        if (isinf(prefix->magnitude)) {
#pragma omp atomic write
            block->overflows = true;
            return true;
        }
        return is_near(type, y, (long double)prefix->real + prefix->rest + prefix->special,
                       64 * epsilon * prefix->magnitude);
    }
    if (op != SCAN_PROD)
        return y == prefix->real || (isnan(y) && isnan(prefix->real));
    const double farthest = 4096; // any power of two beyond this is 0 or Inf in the output
    long double exact = prefix->real;
    if (prefix->rest != 0)
        exact = ldexpl(exact, (int)fmax(-farthest, fmin(prefix->rest, farthest)));
    long double share = isfinite(exact) ? fabsl(exact) * (2 * prefix->magnitude * DBL_EPSILON + epsilon) : 0;
    return is_near(type, y, exact, share + (type == DTYPE_F32 ? FLT_TRUE_MIN : DBL_TRUE_MIN));
}

// Follows the lines that cross one part of the block.
SHARED_INLINE void follow(struct block *block, enum dtype type, enum scan_op op, struct prefix *prefixes,
                          struct tile part) {
    const struct block view = *block;
    for (int64_t row = part.row; row < part.row + part.rows; row++) {
        int64_t start = (view.reverse ? view.rows - 1 - row : row) * view.width + part.col;
        for (int64_t k = 0; k < part.cols; k++) {
            uint64_t id = view.row_ids    ? view.row_ids[start / view.width]
                          : view.ids.data ? load_integer(view.ids.data, view.ids.type, start + k)
                                          : 0;
            if (id != prefixes[k].id) {
                prefixes[k] = start_of_line(type, op);
                prefixes[k].id = id;
            }
            struct prefix before = prefixes[k];
            if (dtype_is_real(type) && !(view.skips_nan && isnan(load_real(view.x, type, start + k))))
                take_real(&prefixes[k], op, load_real(view.x, type, start + k));
            else if (!dtype_is_real(type))
                take_integer(&prefixes[k], type, op, load_integer(view.x, type, start + k));
            const struct prefix *due = view.exclusive ? &before : &prefixes[k];
            if (dtype_is_real(type) ? !real_fits(block, type, op, due, load_real(view.y, type, start + k))
                                    : load_integer(view.y, type, start + k) != due->integer ||
                                          (due->has_wrapped && !view.may_wrap)) {
                note_first(&block->misfit, start + k);
                return;
            }
        }
    }
}

static int64_t slabs_of(const struct block *block) {
    return (block->first_row + block->rows - 1) / block->length - block->first_row / block->length + 1;
}

// A part is one slab's rows within the block, by a group of columns.
static void follow_parts(void *context, int64_t first, int64_t end) {
    struct block *block = context;
    int64_t groups = ceil_div(block->width, GROUP);
    struct prefix start = start_of_line(block->type, block->op);
    struct prefix prefixes[GROUP];
    for (int64_t index = first; index < end; index++) {
        int64_t top = index / groups * block->length - block->first_row % block->length;
        int64_t bottom = min_size(top + block->length, block->rows);
        int64_t col = index % groups * GROUP;
        struct tile part = {max_size(top, 0), col, bottom - max_size(top, 0),
                            min_size(GROUP, block->width - col)};
        for (int64_t k = 0; k < part.cols; k++)
            prefixes[k] = top < 0 ? block->before[col + k] : start;
        if (block->op == SCAN_SUM && block->type == DTYPE_F32)
            follow(block, DTYPE_F32, SCAN_SUM, prefixes, part);
        else if (block->op == SCAN_SUM && block->type == DTYPE_F64)
            follow(block, DTYPE_F64, SCAN_SUM, prefixes, part);
        else
            follow(block, block->type, block->op, prefixes, part);
        for (int64_t k = 0; bottom == block->rows && k < part.cols; k++)
            block->after[col + k] = prefixes[k];
    }
}

static void find_row_ids(struct verify_context *ctx, struct block *block, int64_t first_row) {
    struct tile window = {0};
    struct matrix ids = {0};
    for (int64_t row = 0; row < block->rows; row++) {
        int64_t position = (first_row + row) % block->length;
        if (position < window.row || position >= window.row + window.rows) {
            window = (struct tile){position, 0, min_size(block->length - position, block->rows), 1};
            ids = verify_view(ctx, SCAN_SEGMENTS, window);
        }
        block->row_ids[row] = ids.data ? load_integer(ids.data, ids.type, position - window.row) : 0;
    }
}

static void check_block(struct verify_context *ctx, struct block *block, int64_t first_element) {
    struct tile run = {first_element, 0, block->rows * block->width, 1};
    block->x = verify_view(ctx, SCAN_X, run).data;
    block->y = verify_view(ctx, Y, run).data;
    if (block->row_ids)
        find_row_ids(ctx, block, first_element / ctx->job->derived[SCAN_INNER]);
    else if (ctx->job->inputs[SCAN_SEGMENTS].present)
        block->ids = verify_view(ctx, SCAN_SEGMENTS, run);
    if (!verify_goes_on(ctx))
        return;
    int64_t parts = slabs_of(block) * ceil_div(block->width, GROUP);
    verify_spread(ctx, parts, 2 * run.rows / parts, follow_parts, block);
    struct prefix *after = block->after;
    block->after = block->before;
    block->before = after;
    if (block->misfit == INT64_MAX)
        return;
    uint64_t bits = dtype_is_real(block->type) ? 0 : load_integer(block->y, block->type, block->misfit);
    struct strbuf value = dtype_is_real(block->type)
                              ? strbuf_format("%.17g", load_real(block->y, block->type, block->misfit))
                          : block->type == DTYPE_I64 ? strbuf_format("%" PRId64, (int64_t)bits)
                                                     : strbuf_format("%" PRIu64, bits);
    verify_refute(ctx, Y, "element %" PRId64 " in the file's order is %s, which is not the prefix there",
                  first_element + block->misfit, value.text);
}

static void verify(struct verify_context *ctx) {
    const struct job *job = ctx->job;
    int64_t inner = job->inputs[SCAN_X].rows > 0 ? job->derived[SCAN_INNER] : 0;
    int64_t rows = inner > 0 ? job->inputs[SCAN_X].rows / inner : 0;
    struct block block = {.type = job->inputs[SCAN_X].type,
                          .op = (enum scan_op)job->options[SCAN_OPERATION],
                          .exclusive = job->options[SCAN_EXCLUSIVE],
                          .reverse = job->options[SCAN_REVERSE],
                          .may_wrap = job->options[SCAN_OVERFLOW] == SCAN_OVERFLOW_WRAP,
                          .skips_nan = job->options[SCAN_SKIPNA],
                          .length = job->derived[SCAN_LENGTH],
                          .before = verify_alloc(ctx, min_size(inner, MOST_LINES), sizeof(struct prefix)),
                          .after = verify_alloc(ctx, min_size(inner, MOST_LINES), sizeof(struct prefix)),
                          .misfit = INT64_MAX};
    if (job->inputs[SCAN_SEGMENTS].present && !job->inputs[SCAN_SEGMENTS].tensor)
        block.row_ids = verify_alloc(ctx, min_size(rows, VERIFY_TILE_ELEMENTS), sizeof *block.row_ids);
    for (int64_t col = 0; col < inner; col += MOST_LINES) {
        block.width = min_size(MOST_LINES, inner - col);
        int64_t most_rows = inner > MOST_LINES ? 1 : VERIFY_TILE_ELEMENTS / inner;
        for (block.first_row = 0; block.first_row < rows && verify_is_sound(ctx);
             block.first_row += most_rows) {
            block.rows = min_size(most_rows, rows - block.first_row);
            check_block(ctx, &block,
                        (block.reverse ? rows - block.first_row - block.rows : block.first_row) * inner +
                            col);
        }
    }
    bool is_rounded = dtype_is_real(block.type) && (block.op == SCAN_SUM || block.op == SCAN_PROD);
    verify_note(ctx, block.overflows        ? SUM_OVERFLOWS
                     : !is_rounded          ? EXACT
                     : block.op == SCAN_SUM ? SUM_WITHIN_PROMISE
                                            : PRODUCT_WITHIN_ROUNDING);
}

const struct verifier scan_verifier = {
    .findings = {[EXACT] = {PROVED, "y equals a plain scan"},
                 [SUM_WITHIN_PROMISE] = {PROVED, "y is within the promised error of a compensated sum"},
                 [PRODUCT_WITHIN_ROUNDING] = {PROVED, "y is within rounding of a plain product"},
                 [SUM_OVERFLOWS] = {UNPROVED,
                                    "y from where the sum of |x| overflows; before that it is right"}},
    .verify = verify,
};
