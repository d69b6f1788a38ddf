// Unblocked elimination over GF(2), of panels and of whole small matrices. It works on planes that each hold
// one word of every row, so that vectors run down the rows however short those are.
#include "cpu/kernels.h"

VECTORIZED void cpu_eliminate_bits(struct matrix m, int64_t cols, bool inverts, uint64_t *scratch,
                                   int32_t *row_of_col) {
    int64_t rows = m.rows;
    int64_t words = matrix_of_words(m).cols;
    uint64_t *restrict is_free = scratch;
    uint64_t *restrict masks = is_free + rows;
    uint64_t *restrict planes = masks + rows;
    for (int64_t i = 0; i < rows; i++) {
        is_free[i] = UINT64_MAX;
        for (int64_t word = 0; word < words; word++)
            planes[word * rows + i] = ((const uint64_t *)matrix_row(m, i))[word];
    }
    for (int64_t col = 0, first_free = 0; col < cols && first_free < rows; col++) {
        int64_t own = col / WORD_BITS;
        uint64_t bit = (uint64_t)1 << col % WORD_BITS;
        int64_t found = first_free;
        while (found < rows && !(planes[own * rows + found] & is_free[found] & bit))
            found++;
        if (found == rows)
            continue;
        row_of_col[col] = (int32_t)found;
        is_free[found] = 0;
        while (first_free < rows && !is_free[first_free])
            first_free++;
        for (int64_t i = 0; i < rows; i++)
            masks[i] = (planes[own * rows + i] & bit) && i != found ? UINT64_MAX : 0;
        for (int64_t word = inverts ? 0 : own; word < words; word++) {
            uint64_t pivot = planes[word * rows + found] ^ (inverts && word == own ? bit : 0);
            for (int64_t i = 0; i < (pivot ? rows : 0); i++)
                planes[word * rows + i] ^= masks[i] & pivot;
        }
    }
    for (int64_t i = 0; i < rows; i++)
        for (int64_t word = 0; word < words; word++)
            ((uint64_t *)matrix_row(m, i))[word] = planes[word * rows + i];
}

void cpu_factor_bit_panel(struct backend *backend, struct matrix panel, int64_t *row_of_col) {
    struct allocation *mark = backend_mark(backend);
    if (panel.rows > INT32_MAX)
        backend_fail(backend, STATUS_TOO_LARGE, "a panel has more than 2^31 - 1 candidate rows");
    uint64_t *scratch =
        backend_alloc(backend, panel.rows * (matrix_of_words(panel).cols + 2), sizeof *scratch);
    int32_t *found = backend_host_scratch(backend, panel.cols, sizeof *found);
    bool is_sound = !backend_failed(backend);
    for (int64_t j = 0; j < panel.cols && is_sound; j++)
        found[j] = -1;
    if (is_sound)
        cpu_eliminate_bits(panel, panel.cols, true, scratch, found);
    for (int64_t j = 0; j < panel.cols; j++)
        row_of_col[j] = is_sound ? found[j] : -1;
    backend_release(backend, mark);
}
