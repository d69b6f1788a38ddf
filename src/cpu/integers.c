// Lifting, and the cutting and joining of long coefficients.
#include "cpu/kernels.h"

// `digits` are below 2^62, so four products fit two words.
static inline struct long_sum dot(const int64_t *entries, const int64_t *digits, int64_t length) {
    struct long_sum sum = {0};
    int64_t j = 0;
    for (; j + 4 <= length; j += 4)
        long_sum_add(&sum,
                     long_sum_of((int128)entries[j] * digits[j] + (int128)entries[j + 1] * digits[j + 1] +
                                 (int128)entries[j + 2] * digits[j + 2] +
                                 (int128)entries[j + 3] * digits[j + 3]));
    for (; j < length; j++)
        long_sum_add(&sum, long_sum_of((int128)entries[j] * digits[j]));
    return sum;
}

static void find_digit(const struct lifting_call *call, int64_t *digits, int64_t side, int64_t row) {
    digits[side * call->rank + row] = lifting_digit(
        call, dot(call->inverse + row * call->rank, call->residues + side * call->rank, call->rank));
}

static void step_residual(const struct lifting_call *call, const int64_t *digits, int64_t side, int64_t row) {
    uint64_t *residual = call->residuals + (side * call->rows + row) * call->words;
    struct residual_step step = {0};
    for (int64_t w = 0, plane = call->first_plane[row]; w < call->words; w++, plane++)
        residual_step_word(call, &step, residual + w,
                           plane < call->first_plane[row + 1] ? dot(call->planes + plane * call->rank,
                                                                    digits + side * call->rank, call->rank)
                                                              : (struct long_sum){0});
    residual_step_end(call, side, row);
}

// A row meets a block of sides while it is in the cache.
static void lift_block(struct backend *backend, const struct lifting_call *call, int64_t first, int64_t end) {
    int64_t nanoseconds = (end - first) * (call->rank + 1);
    for (int64_t step = 0; step < call->steps; step++) {
        int64_t *digits = call->digits + step * call->sides * call->rank;
        for (struct thread_loop loop = thread_loop(backend, call->rank, nanoseconds); loop_next(&loop);)
            for (int64_t side = first; side < end; side++)
                find_digit(call, digits, side, loop.at);
#pragma omp barrier
        for (struct thread_loop loop = thread_loop(backend, call->rows, nanoseconds * call->words);
             loop_next(&loop);)
            for (int64_t side = first; side < end; side++)
                step_residual(call, digits, side, loop.at);
#pragma omp barrier
    }
}

static void lift(struct backend *backend, const struct lifting_call *call) {
    int64_t block = min_size(call->sides, LIFTING_SIDE_BLOCK);
    for (int64_t side = 0; side < call->sides && !backend_failed(backend); side += block) {
#pragma omp parallel num_threads(threads_for(backend, size_mul(block * call->rows, call->rank + call->words)))
        lift_block(backend, call, side, min_size(side + block, call->sides));
        backend_heed_stop(backend);
    }
}

static void split(struct backend *backend, const struct splitting_call *call) {
    int64_t places = backend_failed(backend) ? 0 : call->count * call->slot;
#pragma omp parallel num_threads(threads_for(backend, places))
    for (struct thread_loop loop = thread_loop(backend, places, 8); loop_next(&loop);)
        split_at(call, loop.at);
    backend_heed_stop(backend);
}

static void join(struct backend *backend, const struct joining_call *call) {
    int64_t count = backend_failed(backend) ? 0 : call->problems * call->coefficients;
#pragma omp parallel num_threads(threads_for(backend, count * call->text_bytes))
    for (struct thread_loop loop = thread_loop(backend, count, 4 * call->text_bytes); loop_next(&loop);) {
        join_at(call, loop.at);
        const struct spelling spelling = call->spellings[loop.at];
        const uint64_t *magnitude = call->magnitudes + loop.at * call->words;
        char *text = call->text + loop.at * call->text_bytes;
        for (int64_t i = 0, end = call->text_bytes; i < end; i++)
            text[i] = spelled_letter(spelling, magnitude, i);
    }
    backend_heed_stop(backend);
}

const struct integer_kernels cpu_integer_kernels = {lift, split, join};
