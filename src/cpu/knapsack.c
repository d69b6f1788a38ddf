// Dense knapsack rows, one instance per thread.
#include "cpu/kernels.h"

#include <string.h>

enum { BLOCK = 512 }; // cells whose decisions are gathered as bytes before they are packed

static uint32_t pack_flags(const uint8_t *flags) {
    uint32_t word = 0;
    for (size_t byte = 0; byte < 4; byte++) {
        uint64_t eight;
        memcpy(&eight, flags + 8 * byte, sizeof eight);
        word |= (uint32_t)((eight * 0x0102040810204080U) >> 56) << (8 * byte); // gathers each byte's low bit
    }
    return word;
}

// `bits` may be NULL.
VECTORIZED static void add_item(uint64_t *restrict next, const uint64_t *restrict row, int64_t cells,
                                struct knapsack_item item, uint32_t *bits) {
    for (int64_t start = 0; start < cells; start += BLOCK) {
        uint8_t flags[BLOCK] = {0};
        int64_t end = min_size(start + BLOCK, cells);
        int64_t first_fit = clamp_size(item.weight, start, end);
        memcpy(next + start, row + start, (size_t)(first_fit - start) * sizeof *row);
        for (int64_t c = first_fit; c < end; c++) {
            uint64_t with_item = row[c - item.weight] + (uint64_t)item.value;
            with_item = with_item < KNAPSACK_OVERFLOW ? with_item : KNAPSACK_OVERFLOW;
            flags[c - start] = with_item > row[c];
            next[c] = with_item > row[c] ? with_item : row[c];
        }
        for (int64_t c = start; c < end && bits; c += 32)
            bits[c / 32] = pack_flags(flags + (c - start));
    }
}

static void run_instance(const struct knapsack_call *call, int64_t index, uint64_t *scratch,
                         uint32_t *all_bits) {
    const struct knapsack_instance *instance = &call->instances[index];
    int64_t cells = instance->capacity + 1;
    uint32_t *bits = call->taken ? all_bits + instance->first_word : NULL;
    uint64_t *row = call->table ? call->table + index * (instance->items + 1) * cells : scratch;
    memset(row, 0, (size_t)cells * sizeof *row);
    for (int64_t i = 0; i < instance->items; i++) {
        uint64_t *next = call->table || row == scratch ? row + cells : scratch;
        add_item(next, row, cells, call->items[instance->first_item + i],
                 bits ? bits + i * knapsack_row_words(instance->capacity) : NULL);
        row = next;
    }
    if (call->optimum)
        call->optimum[index] = row[instance->capacity];
    if (call->profile)
        memcpy(call->profile + index * cells, row, (size_t)cells * sizeof *row);
    if (bits)
        knapsack_trace(call, instance, bits);
}

void cpu_knapsack_rows(struct backend *backend, const struct knapsack_call *call) {
    struct allocation *mark = backend_mark(backend);
    struct knapsack_extent extent = knapsack_extent_of(call);
    int threads = (int)min_size(backend->threads, call->count);
    int64_t thread_cells = size_mul(2, extent.cells);
    uint64_t *scratch = backend_alloc(backend, size_mul(thread_cells, threads), sizeof(uint64_t));
    uint32_t *bits = backend_alloc(backend, extent.words, sizeof(uint32_t));
    if (!backend_failed(backend)) {
#pragma omp parallel for schedule(dynamic) num_threads(threads)
        for (int64_t index = 0; index < call->count; index++)
            run_instance(call, index, scratch + thread_cells * omp_get_thread_num(), bits);
    }
    backend_release(backend, mark);
}
