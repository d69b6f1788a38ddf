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

// The cells [low, high). `bits` may be NULL.
static void improve(void *row, enum dtype type, int64_t low, int64_t high, struct knapsack_item item,
                    uint32_t *bits) {
    uint64_t value = (uint64_t)item.value;
    for (int64_t end = high, start; end > low; end = start) {
        start = (end - 1) / STRETCH * STRETCH;
        int64_t first = max_size(start, low);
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

static void add_item(struct deadline *deadline, void *row, enum dtype type, int64_t cells,
                     struct knapsack_item item, uint32_t *bits) {
    if (bits)
        cpu_fill(deadline, bits, NULL, knapsack_row_words(cells - 1) * (int64_t)sizeof *bits);
    for (int64_t high = cells, low; high > item.weight && !deadline_poll(deadline, 0, cells - high);
         high = low) {
        low = max_size((high - 1) / UNPOLLED_ELEMENTS * UNPOLLED_ELEMENTS, item.weight);
        improve(row, type, low, high, item, bits);
    }
}

static void run_instance(struct deadline *deadline, const struct knapsack_call *call, int64_t index,
                         void *row, enum dtype type) {
    const struct knapsack_instance *instance = &call->instances[index];
    int64_t cells = instance->capacity + 1;
    int64_t row_words = knapsack_row_words(instance->capacity);
    if (deadline_poll(deadline, index, size_mul(instance->items + 1, cells)))
        return;
    cpu_fill(deadline, row, NULL, cells * dtype_size(type));
    for (int64_t i = 0; i < instance->items && !deadline_poll(deadline, i, cells); i++)
        add_item(deadline, row, type, cells, call->items[instance->first_item + i],
                 call->bits ? call->bits + instance->first_word + i * row_words : NULL);
    for (int64_t first = 0; first < cells && call->profile && !deadline_poll(deadline, 0, first);
         first += UNPOLLED_ELEMENTS)
        for (int64_t c = first, end = min_size(first + UNPOLLED_ELEMENTS, cells); c < end; c++)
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
            run_instance(backend->deadline, call, index, matrix_row(rows, omp_get_thread_num()), rows.type);
        backend_heed_stop(backend);
    }
    backend_release(backend, mark);
}

void cpu_knapsack_trace(struct backend *backend, const struct knapsack_call *call,
                        const struct knapsack_query *queries, int64_t count, uint8_t *taken) {
    if (backend_failed(backend))
        return;
    int64_t items = call->instances[0].items;
#pragma omp parallel num_threads(threads_for(backend, count *items))
    for (struct thread_loop loop = thread_loop(backend, count, 16 * items); loop_next(&loop);)
        knapsack_trace(call, queries[loop.at], 1, taken);
    backend_heed_stop(backend);
}

void cpu_knapsack_table(struct backend *backend, const struct knapsack_call *call, uint64_t *table) {
    if (backend_failed(backend))
        return;
    int64_t items = call->instances[0].items;
    int64_t cells = call->instances[0].capacity + 1;
    struct deadline *deadline = backend->deadline;
#pragma omp parallel num_threads(threads_for(backend, call->count *items *cells))
    for (struct thread_loop loop = thread_loop(backend, call->count, (items + 1) * cells);
         loop_next(&loop);) {
        const struct knapsack_item *own = call->items + call->instances[loop.at].first_item;
        uint64_t *row = table + loop.at * (items + 1) * cells;
        cpu_fill(deadline, row, NULL, cells * (int64_t)sizeof *row);
        for (int64_t i = 0; i < items && !deadline_poll(deadline, i, cells); i++, row += cells) {
            cpu_fill(deadline, row + cells, row, cells * (int64_t)sizeof *row);
            add_item(deadline, row + cells, DTYPE_U64, cells, own[i], NULL);
        }
    }
    backend_heed_stop(backend);
}

void cpu_knapsack_read_off(struct backend *backend, const uint64_t *profiles, int64_t step,
                           struct state *states, int64_t count) {
    for (int64_t i = 0; i < count && backend_goes_on(backend, i, 100); i++)
        states[i] = knapsack_lightest_optimum(profiles + i * step, states[i].weight);
}

int64_t cpu_knapsack_split(struct backend *backend, const uint64_t *rising, const uint64_t *falling,
                           int64_t cells) {
    int64_t best = 0;
    uint64_t best_value = 0;
    for (int64_t c = 0; c < cells && backend_goes_on(backend, c, 1); c++) {
        uint64_t value = knapsack_sum(rising[c], falling[cells - 1 - c]);
        best = value > best_value ? c : best;
        best_value = value > best_value ? value : best_value;
    }
    return best;
}
