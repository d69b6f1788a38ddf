// Dense knapsack rows, one instance per thread. A row is updated in place, a stretch at a time from the top
// down. It never falls, so its ends show whether an item can change a stretch at all.
#include "cpu/kernels.h"

#include <string.h>

enum { STRETCH = 256 };

static uint32_t pack_flags(const uint8_t *flags) {
    uint32_t word = 0;
    for (size_t byte = 0; byte < 4; byte++) {
        uint64_t eight;
        memcpy(&eight, flags + 8 * byte, sizeof eight);
        word |= (uint32_t)((eight * 0x0102040810204080U) >> 56) << (8 * byte); // gathers each byte's low bit
    }
    return word;
}

// `flags` may be NULL.
VECTORIZED static void improve_narrow(uint32_t *row, int64_t count, int64_t weight, uint32_t value,
                                      uint8_t *restrict flags) {
    uint32_t with[STRETCH];
    for (int64_t c = 0; c < count; c++)
        with[c] = row[c - weight] + value;
    for (int64_t c = 0; flags && c < count; c++)
        flags[c] = with[c] > row[c];
    for (int64_t c = 0; c < count; c++)
        row[c] = with[c] > row[c] ? with[c] : row[c];
}

VECTORIZED static void improve_wide(uint64_t *row, int64_t count, int64_t weight, uint64_t value,
                                    uint8_t *restrict flags) {
    uint64_t with[STRETCH];
    for (int64_t c = 0; c < count; c++)
        with[c] = knapsack_sum(value, row[c - weight]);
    for (int64_t c = 0; c < count; c++) {
        flags[c] = with[c] > row[c];
        row[c] = with[c] > row[c] ? with[c] : row[c];
    }
}

// `bits` may be NULL.
static void add_item(void *row, enum dtype type, int64_t cells, struct knapsack_item item, uint32_t *bits) {
    uint64_t value = (uint64_t)item.value;
    if (bits)
        memset(bits, 0, (size_t)knapsack_row_words(cells - 1) * sizeof *bits);
    for (int64_t end = cells, start; end > item.weight; end = start) {
        start = (end - 1) / STRETCH * STRETCH;
        int64_t first = max_size(start, item.weight);
        if (knapsack_sum(load_integer(row, type, end - 1 - item.weight), value) <=
            load_integer(row, type, first))
            continue;
        uint8_t flags[STRETCH] = {0};
        if (type == DTYPE_U32)
            improve_narrow((uint32_t *)row + first, end - first, item.weight, (uint32_t)value,
                           bits ? flags + (first - start) : NULL);
        else
            improve_wide((uint64_t *)row + first, end - first, item.weight, value, flags + (first - start));
        for (int64_t c = start; c < end && bits; c += 32)
            bits[c / 32] = pack_flags(flags + (c - start));
    }
}

static void run_instance(const struct knapsack_call *call, int64_t index, void *row, enum dtype type) {
    const struct knapsack_instance *instance = &call->instances[index];
    int64_t cells = instance->capacity + 1;
    int64_t row_words = knapsack_row_words(instance->capacity);
    memset(row, 0, (size_t)(cells * dtype_size(type)));
    for (int64_t i = 0; i < instance->items; i++)
        add_item(row, type, cells, call->items[instance->first_item + i],
                 call->bits ? call->bits + instance->first_word + i * row_words : NULL);
    for (int64_t c = 0; c < cells && call->profile; c++)
        call->profile[index * cells + c] = load_integer(row, type, c);
}

void cpu_knapsack_rows(struct backend *backend, const struct knapsack_call *call) {
    struct allocation *mark = backend_mark(backend);
    int64_t longest = 0;
    for (int64_t i = 0; i < call->count; i++)
        longest = max_size(longest, size_add(call->instances[i].capacity, 1));
    int threads = (int)min_size(backend->threads, call->count);
    struct matrix rows =
        backend_matrix(backend, call->narrow ? DTYPE_U32 : DTYPE_U64, threads, round_up(longest, STRETCH));
    if (!backend_failed(backend)) {
#pragma omp parallel for schedule(dynamic) num_threads(threads)
        for (int64_t index = 0; index < call->count; index++)
            run_instance(call, index, matrix_row(rows, omp_get_thread_num()), rows.type);
    }
    backend_release(backend, mark);
}

void cpu_knapsack_trace(struct backend *backend, const struct knapsack_call *call,
                        const struct knapsack_query *queries, int64_t count, uint8_t *taken) {
    if (backend_failed(backend))
        return;
#pragma omp parallel for num_threads(threads_for(backend, count * call->instances[0].items))
    for (int64_t i = 0; i < count; i++)
        knapsack_trace(call, queries[i], 1, taken);
}

void cpu_knapsack_table(struct backend *backend, const struct knapsack_call *call, uint64_t *table) {
    if (backend_failed(backend))
        return;
    int64_t items = call->instances[0].items;
    int64_t cells = call->instances[0].capacity + 1;
#pragma omp parallel for num_threads(threads_for(backend, call->count *items *cells))
    for (int64_t index = 0; index < call->count; index++) {
        uint64_t *row = table + index * (items + 1) * cells;
        memset(row, 0, (size_t)cells * sizeof *row);
        for (int64_t i = 0; i < items; i++, row += cells) {
            memcpy(row + cells, row, (size_t)cells * sizeof *row);
            add_item(row + cells, DTYPE_U64, cells, call->items[call->instances[index].first_item + i], NULL);
        }
    }
}

void cpu_knapsack_read_off(struct backend *backend, const uint64_t *profiles, int64_t step,
                           struct state *states, int64_t count) {
    for (int64_t i = 0; i < count && !backend_failed(backend); i++)
        states[i] = knapsack_lightest_optimum(profiles + i * step, states[i].weight);
}

int64_t cpu_knapsack_split(struct backend *backend, const uint64_t *rising, const uint64_t *falling,
                           int64_t cells) {
    int64_t best = 0;
    uint64_t best_value = 0;
    for (int64_t c = 0; c < cells && !backend_failed(backend); c++) {
        uint64_t value = knapsack_sum(rising[c], falling[cells - 1 - c]);
        best = value > best_value ? c : best;
        best_value = value > best_value ? value : best_value;
    }
    return best;
}
