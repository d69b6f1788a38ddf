// Let a = L·U, where column k of L starts in the k-th pivot row and row k of U in the k-th pivot column, and
// neither starts with 0. That is a's Bruhat decomposition, whose pivots are unique, so they are the right
// ones. It is checked a band of rows at a time: the zeros directly, and the product by random vectors.
#include "jobs/rref/tools/certificate.h"

#include "core/cutoffs.h"
#include "core/kernels/bits.h"
#include "jobs/rref/tools/factors.h"
#include "jobs/rref/tools/residue_vectors.h"
#include "util/permutation.h"

#include <inttypes.h>

enum flaw { NO_PIVOT, EARLIER_COLUMN, EARLIER_ROW, ROW_LEFT_OVER, FLAWS };

// Vectors with an entry for each column of the factors, packed if those are bits.
struct probes {
    uint64_t *words;
    int64_t step;
};

struct checking {
    const struct echelon_claim *claim;
    struct factors factors;
    struct certificate *certificate;
    int64_t *latest_row; // of the pivots so far
    uint64_t *pivots;
    int64_t flaw; // the first, as its row times FLAWS plus its sort

    struct matrix band;
    int64_t first;                 // the band's first row, without the pad
    struct probes given, middle;   // v, and U·v
    struct residue_vectors images; // for each row of a: first of U·v, and in the end of L·U·v
};

// Positions here leave the pad out.
static uint64_t entry_at(const struct checking *c, const void *row, int64_t col) {
    return mod_reduce(load_entry(row, c->band.type, c->factors.pad + col), c->claim->prime);
}

// The bits of word `w` that lie in [first, end).
static inline uint64_t mask_within(int64_t w, int64_t first, int64_t end) {
    uint64_t from = first > w * WORD_BITS ? UINT64_MAX << first % WORD_BITS : UINT64_MAX;
    return end < (w + 1) * WORD_BITS ? from & ~(UINT64_MAX << end % WORD_BITS) : from;
}

static bool is_zero(const struct checking *c, const void *row, int64_t first, int64_t end) {
    uint64_t all = 0;
    first += c->factors.pad;
    end += c->factors.pad;
    for (int64_t w = first / WORD_BITS; c->band.type == DTYPE_BIT && w * WORD_BITS < end; w++)
        all |= ((const uint64_t *)row)[w] & mask_within(w, first, end);
    for (int64_t j = first; c->band.type != DTYPE_BIT && j < end; j++)
        all |= load_integer(row, c->band.type, j);
    return all == 0;
}

VECTORIZED static uint64_t dot_of_bits(const uint64_t *row, const uint64_t *vector, int64_t first,
                                       int64_t end) {
    int64_t low = first / WORD_BITS;
    int64_t high = (end - 1) / WORD_BITS;
    uint64_t sum = row[low] & vector[low] & mask_within(low, first, end);
    for (int64_t w = low + 1; w < high; w++)
        sum ^= row[w] & vector[w];
    sum ^= high > low ? row[high] & vector[high] & mask_within(high, first, end) : 0;
    return (uint64_t)__builtin_parityll(sum);
}

VECTORIZED static uint128 dot_of_short_words(const uint32_t *row, const uint64_t *vector, int64_t first,
                                             int64_t end) {
    uint128 sum = 0;
    for (int64_t start = first; start < end; start += INT32_MAX) {
        uint64_t low = 0;
        uint64_t high = 0;
        for (int64_t j = start, stop = min_size(start + INT32_MAX, end); j < stop; j++) {
            uint64_t product = (uint64_t)row[j] * (uint32_t)vector[j];
            low += (uint32_t)product;
            high += product >> 32;
        }
        sum += ((uint128)high << 32) + low;
    }
    return sum;
}

static uint64_t dot(const struct checking *c, const void *row, struct probes probes, int64_t k, int64_t first,
                    int64_t end) {
    const uint64_t *vector = probes.words + k * probes.step;
    first += c->factors.pad;
    end += c->factors.pad;
    if (c->band.type == DTYPE_BIT)
        return first < end ? dot_of_bits(row, vector, first, end) : 0;
    struct product_sum sum = {c->band.type == DTYPE_U32 ? dot_of_short_words(row, vector, first, end) : 0};
    for (int64_t j = first; c->band.type == DTYPE_U64 && j < end; j++)
        product_sum_add(&sum, ((const uint64_t *)row)[j], vector[j]);
    return product_sum_reduce(sum, c->claim->prime);
}

static void set_probe(const struct checking *c, struct probes probes, int64_t k, int64_t col,
                      uint64_t value) {
    int64_t unit = dtype_unit(c->factors.lu.type);
    int64_t place = c->factors.pad + col;
    probes.words[k * probes.step + place / unit] |= value << place % unit;
}

// Over the integers, any rows will do that make the leading minors other than 0.
static bool waits_its_turn(const struct checking *c, const void *row, int64_t i) {
    int64_t end = c->claim->ctx->job->variant == VARIANT_INTEGERS ? 0 : min_size(i, c->claim->rank);
    for (int64_t k = end - 1; k >= 0 && c->latest_row[k] > c->factors.rows[i]; k--)
        if (c->factors.rows[k] > c->factors.rows[i] && load_entry(row, c->band.type, c->factors.pad + k) != 0)
            return false;
    return true;
}

static void check_upper_parts(void *context, int64_t first, int64_t end) {
    struct checking *c = context;
    const struct echelon_claim *claim = c->claim;
    for (int64_t i = c->first + first; i < c->first + end; i++) {
        const void *row = matrix_row(c->band, i - c->first);
        bool is_pivot = i < claim->rank;
        if (is_pivot && (c->pivots[i] = entry_at(c, row, i)) == 0)
            note_first(&c->flaw, i * FLAWS + NO_PIVOT);
        else if (!is_zero(c, row, claim->rank,
                          is_pivot ? claim->rank + claim->pivot_cols[i] - i : claim->cols))
            note_first(&c->flaw, i * FLAWS + (is_pivot ? EARLIER_COLUMN : ROW_LEFT_OVER));
        else if (!waits_its_turn(c, row, i))
            note_first(&c->flaw, i * FLAWS + EARLIER_ROW);
        for (int64_t side = 0; side < c->factors.sides && !is_pivot; side++)
            if (entry_at(c, row, claim->cols + side) != 0)
                __atomic_store_n(&c->certificate->unsolvable[side], true, __ATOMIC_RELAXED);
        for (int64_t k = 0; k < c->images.count; k++)
            c->images.entries[k * claim->rows + c->factors.rows[i]] =
                dot(c, row, c->given, k, is_pivot ? i : claim->cols, claim->cols + c->factors.sides);
    }
}

static void add_lower_parts(void *context, int64_t first, int64_t end) {
    const struct checking *c = context;
    for (int64_t i = c->first + first; i < c->first + end; i++) {
        for (int64_t k = 0; k < c->images.count; k++) {
            uint64_t *image = &c->images.entries[k * c->claim->rows + c->factors.rows[i]];
            uint64_t lower =
                dot(c, matrix_row(c->band, i - c->first), c->middle, k, 0, min_size(i, c->claim->rank));
            *image = mod_add(*image, lower, c->claim->prime);
        }
    }
}

static void check_bands(struct checking *c) {
    struct verify_context *ctx = c->claim->ctx;
    struct matrix lu = matrix_rows(c->factors.lu, c->factors.pad, c->claim->rows);
    int64_t steps = (lu.cols / dtype_unit(lu.type) + 1) * (c->images.count + 1);
    int64_t step = max_size(STAGING_BYTES / max_size(matrix_bytes(matrix_rows(lu, 0, 1)), 1), 1);
    for (; c->first < lu.rows && c->flaw == INT64_MAX && verify_goes_on(ctx); c->first += step) {
        c->band = matrix_rows(lu, c->first, min_size(step, lu.rows - c->first));
        if (c->factors.helper && !(c->band = verify_fetch(ctx, c->band)).data)
            return;
        verify_spread(ctx, c->band.rows, steps, check_upper_parts, c);
        for (int64_t k = 0; k < c->images.count; k++)
            for (int64_t i = c->first; i < min_size(c->first + step, c->claim->rank); i++)
                set_probe(c, c->middle, k, i, c->images.entries[k * lu.rows + c->factors.rows[i]]);
        verify_spread(ctx, c->band.rows, c->images.count ? steps : 0, add_lower_parts, c);
    }
}

// Returns [a | b]·v.
static struct residue_vectors draw_probes(struct checking *c) {
    const struct echelon_claim *claim = c->claim;
    struct verify_context *ctx = claim->ctx;
    struct residue_vectors v = residue_vectors_draw(ctx, claim->prime, claim->cols);
    struct residue_vectors w = residue_vectors_draw(ctx, claim->prime, c->factors.sides);
    struct residue_vectors images = residue_vectors_map(ctx, rref_matrix_input(ctx->job), false, v);
    struct residue_vectors more = w.length > 0 ? residue_vectors_map(ctx, RREF_B, false, w) : w;
    int64_t step = matrix_of_words(c->factors.lu).cols;
    c->given = (struct probes){verify_alloc(ctx, v.count * step, sizeof(uint64_t)), step};
    c->middle = (struct probes){verify_alloc(ctx, v.count * step, sizeof(uint64_t)), step};
    c->images = residue_vectors_draw(ctx, claim->prime, claim->rows);
    for (int64_t k = 0; k < v.count && verify_is_sound(ctx); k++) {
        for (int64_t j = 0; j < claim->cols; j++)
            set_probe(c, c->given, k, claim_place(claim, j), v.entries[k * v.length + j]);
        for (int64_t j = 0; j < w.length; j++)
            set_probe(c, c->given, k, claim->cols + j, w.entries[k * w.length + j]);
        for (int64_t i = k * claim->rows; i < (k + 1) * claim->rows && w.length > 0; i++)
            images.entries[i] = mod_add(images.entries[i], more.entries[i], claim->prime);
    }
    return images;
}

static void report_flaw(const struct checking *c) {
    static const int outputs[] = {RREF_RANK, RREF_PIVOT_COLS, RREF_PIVOT_ROWS, RREF_RANK};
    static const char *const texts[] = {
        "has 0 where its pivot should be", "has an earlier column that could serve",
        "could have served for a pivot that went to a later row", "is not 0, and has no pivot"};
    verify_refute(c->claim->ctx, output_array(outputs[c->flaw % FLAWS]),
                  "after eliminating with these pivots%s, row %" PRId64 " of a %s",
                  c->factors.helper ? " by the solver's kernels" : "", c->factors.rows[c->flaw / FLAWS],
                  texts[c->flaw % FLAWS]);
}

static uint64_t determinant(const struct checking *c) {
    const struct echelon_claim *claim = c->claim;
    if (claim->rank < claim->rows || claim->rank < claim->cols)
        return 0;
    uint64_t det = permutation_is_odd(c->factors.rows, claim->rank) ? claim->prime.value - 1 : 1;
    for (int64_t k = 0; k < claim->rank; k++)
        det = mod_mul(det, c->pivots[k], claim->prime);
    return det;
}

struct certificate certify(const struct echelon_claim *claim, int64_t sides) {
    struct verify_context *ctx = claim->ctx;
    struct allocation *mark = ctx->helper ? backend_mark(ctx->helper) : NULL;
    struct certificate certificate = {.unsolvable = verify_alloc(ctx, sides, sizeof(bool))};
    struct checking c = {claim,
                         factors_of_claim(claim, sides),
                         &certificate,
                         verify_alloc(ctx, claim->rank, sizeof(int64_t)),
                         verify_alloc(ctx, claim->rank, sizeof(uint64_t)),
                         INT64_MAX};
    if (c.factors.lu.data && verify_goes_on(ctx)) {
        for (int64_t k = 0; k < claim->rank; k++)
            c.latest_row[k] = max_size(claim->pivot_rows[k], k > 0 ? c.latest_row[k - 1] : 0);
        certificate.is_helped = c.factors.helper != NULL;
        struct residue_vectors wanted = certificate.is_helped ? draw_probes(&c) : c.images;
        check_bands(&c);
        if (c.flaw != INT64_MAX)
            report_flaw(&c);
        else if (residue_vectors_differ(ctx, c.images, &wanted) >= 0)
            verify_distrust_helper(ctx);
        if (verify_is_sound(ctx)) {
            certificate.claim = claim;
            certificate.det = determinant(&c);
        }
    }
    if (ctx->helper)
        backend_release(ctx->helper, mark);
    return certificate;
}
