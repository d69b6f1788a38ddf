#include "jobs/rref/tools/residue_vectors.h"

#include "jobs/rref/fields.h"
#include "util/draws.h"

#include <math.h>

// Small primes need up to 41 vectors. A run of their products fits 31 bits, where it vectorizes.
enum { RUN = 512, SMALL_PRIME_LIMIT = 1 << 11 };

static struct residue_vectors zeros(struct verify_context *ctx, struct modulus prime, int64_t length) {
    int64_t count = (int64_t)(MISS_BITS / log2((double)prime.value)) + 1;
    uint64_t *entries = verify_alloc(ctx, size_mul(count, length), sizeof *entries);
    return (struct residue_vectors){prime, count, length, verify_is_sound(ctx) ? entries : NULL};
}

struct residue_vectors residue_vectors_draw(struct verify_context *ctx, struct modulus prime,
                                            int64_t length) {
    struct residue_vectors vectors = zeros(ctx, prime, length);
    ctx->seed = draw_word(ctx->seed, -2);
    for (int64_t i = 0; vectors.entries && i < vectors.count * length; i++)
        vectors.entries[i] = draw_below(ctx->seed, i, prime.value);
    return vectors;
}

struct mapping {
    struct tile tile;
    struct matrix values;
    struct residue_vectors vectors, images;
    int16_t *small_entries; // the vectors again, if the prime is small
};

SHARED_INLINE void load_run(const void *row, enum dtype type, int64_t length, struct modulus prime,
                            uint64_t *run) {
    for (int64_t j = 0; j < length; j++)
        run[j] = load_residue(row, type, j, prime);
}

static void add_run(const struct mapping *mapping, int64_t row, int64_t col, int64_t length,
                    const uint64_t *run) {
    struct modulus prime = mapping->vectors.prime;
    int16_t small_run[RUN];
    for (int64_t j = 0; mapping->small_entries && j < length; j++)
        small_run[j] = (int16_t)run[j];
    for (int64_t k = 0; k < mapping->vectors.count; k++) {
        int64_t start = k * mapping->vectors.length + col;
        uint64_t *image = &mapping->images.entries[k * mapping->images.length + row];
        if (mapping->small_entries) {
            int32_t sum = 0;
            for (int64_t j = 0; j < length; j++)
                sum += small_run[j] * mapping->small_entries[start + j];
            *image = mod_reduce(*image + (uint64_t)sum, prime);
        } else {
            struct product_sum sum = {*image};
            for (int64_t j = 0; j < length; j++)
                product_sum_add(&sum, run[j], mapping->vectors.entries[start + j]);
            *image = product_sum_reduce(sum, prime);
        }
    }
}

static void map_rows(void *context, int64_t first, int64_t end) {
    const struct mapping *mapping = context;
    struct matrix values = mapping->values;
    uint64_t run[RUN];
    for (int64_t i = first; i < end; i++) {
        for (int64_t j = 0; j < values.cols; j += RUN) {
            int64_t length = min_size(RUN, values.cols - j);
            load_run(matrix_block(values, i, j, 1, length).data, values.type, length, mapping->vectors.prime,
                     run);
            add_run(mapping, mapping->tile.row + i, mapping->tile.col + j, length, run);
        }
    }
}

// A tile of packed bits. The vectors that lie along its rows are packed as they are.
struct packed_mapping {
    struct pass pass;
    struct residue_vectors along, across;
    uint8_t *packed;
    int64_t bytes; // of each
};

// Recent releases of GCC crash on __builtin_parity in a function with clones.
static inline uint64_t parity_of(uint64_t word) {
    for (int half = 32; half > 0; half /= 2)
        word ^= word >> half;
    return word & 1;
}

VECTORIZED static void map_packed_rows(void *context, int64_t first, int64_t end) {
    const struct packed_mapping m = *(const struct packed_mapping *)context;
    for (int64_t i = first; i < end; i++) {
        const uint8_t *row = matrix_row(m.pass.values, i);
        for (int64_t k = 0; k < m.along.count; k++) {
            const uint8_t *vector = m.packed + k * m.bytes + m.pass.tile.col;
            uint8_t sum = 0;
            for (int64_t j = 0; j < m.pass.tile.cols; j++)
                sum ^= row[j] & vector[j];
            m.across.entries[k * m.across.length + m.pass.tile.row + i] ^= parity_of(sum);
        }
    }
}

// For the vectors [first, end).
VECTORIZED static void sum_packed_rows(void *context, int64_t first, int64_t end) {
    const struct packed_mapping m = *(const struct packed_mapping *)context;
    for (int64_t i = 0; i < m.pass.tile.rows; i++) {
        const uint8_t *row = matrix_row(m.pass.values, i);
        for (int64_t k = first; k < end; k++) {
            uint8_t *sum = m.packed + k * m.bytes + m.pass.tile.col;
            bool counts = m.across.entries[k * m.across.length + m.pass.tile.row + i];
            for (int64_t j = 0; j < (counts ? m.pass.tile.cols : 0); j++)
                sum[j] ^= row[j];
        }
    }
}

static struct residue_vectors map_packed(struct verify_context *ctx, int array, bool transposed,
                                         struct residue_vectors vectors) {
    const struct job_array *shape = array_of(ctx->job, array);
    int64_t cols = ctx->job->inputs[RREF_A].cols;
    struct residue_vectors images = zeros(ctx, vectors.prime, transposed ? cols : shape->rows);
    struct packed_mapping m = {verify_pass(ctx, array), transposed ? images : vectors,
                               transposed ? vectors : images, verify_alloc(ctx, vectors.count, shape->cols),
                               shape->cols};
    for (int64_t k = 0; k < vectors.count && !transposed && verify_is_sound(ctx); k++)
        for (int64_t j = 0; j < cols; j++)
            m.packed[k * m.bytes + j / 8] |= (uint8_t)(vectors.entries[k * cols + j] << (7 - j % 8));
    while (pass_next(&m.pass))
        verify_spread(ctx, transposed ? vectors.count : m.pass.tile.rows,
                      m.pass.tile.cols * (transposed ? m.pass.tile.rows / 16 : 2),
                      transposed ? sum_packed_rows : map_packed_rows, &m);
    for (int64_t k = 0; k < vectors.count && transposed && images.entries && verify_is_sound(ctx); k++)
        for (int64_t j = 0; j < cols; j++)
            images.entries[k * cols + j] = m.packed[k * m.bytes + j / 8] >> (7 - j % 8) & 1;
    return images;
}

struct residue_vectors residue_vectors_map(struct verify_context *ctx, int array, bool transposed,
                                           struct residue_vectors vectors) {
    const struct job_array *shape = array_of(ctx->job, array);
    if (shape->type == DTYPE_U8)
        return map_packed(ctx, array, transposed, vectors);
    struct mapping mapping = {.vectors = vectors,
                              .images = zeros(ctx, vectors.prime, transposed ? shape->cols : shape->rows)};
    int64_t entries = vectors.count * vectors.length;
    if (vectors.prime.value < SMALL_PRIME_LIMIT)
        mapping.small_entries = verify_alloc(ctx, entries, sizeof(int16_t));
    void *turned =
        transposed ? verify_alloc(ctx, min_size(array_elements(shape), VERIFY_TILE_ELEMENTS), 8) : NULL;
    for (int64_t i = 0; verify_is_sound(ctx) && mapping.small_entries && i < entries; i++)
        mapping.small_entries[i] = (int16_t)vectors.entries[i];
    for (struct pass pass = verify_pass(ctx, array); pass_next(&pass);) {
        mapping.tile = pass.tile;
        mapping.values = pass.values;
        if (transposed) {
            mapping.tile = (struct tile){pass.tile.col, pass.tile.row, pass.tile.cols, pass.tile.rows};
            mapping.values = matrix_dense(turned, shape->type, pass.tile.cols, pass.tile.rows);
            matrix_transpose(mapping.values, pass.values);
        }
        verify_spread(ctx, mapping.tile.rows, 4 * mapping.tile.cols, map_rows, &mapping);
    }
    return mapping.images;
}

int64_t residue_vectors_differ(const struct verify_context *ctx, struct residue_vectors a,
                               const struct residue_vectors *b) {
    for (int64_t i = 0; verify_is_sound(ctx) && i < a.length; i++)
        for (int64_t k = 0; k < a.count; k++)
            if (a.entries[k * a.length + i] != (b ? b->entries[k * a.length + i] : 0))
                return i;
    return -1;
}
