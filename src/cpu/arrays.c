// Arrays in host memory, whatever the back end.
#include "cpu/cpu.h"

#include "core/big.h"

enum { STRETCH = 1 << 16 }; // elements that a thread takes at a time

static int threads_for(const struct backend *backend, int64_t elements) {
    return elements < (int64_t)4 * STRETCH ? 1 : backend->threads;
}

// The elements from `index` on, at most `most`, that lie along the last axis.
static int64_t run_from(const struct array *array, int64_t index, int64_t most) {
    int64_t length = array->shape[array->axes - 1];
    return min_size(most, length - index % length);
}

static void gather_big(struct backend *backend, struct matrix to, const struct array *from, int64_t first) {
    int64_t bytes = from->type.bytes;
#pragma omp parallel for num_threads(threads_for(backend, to.rows *bytes))
    for (int64_t i = 0; i < to.rows; i++) {
        const char *element = from->data + array_offset(from, first + i) * bytes;
        if (from->type.sort == NUMBER_WORDS)
            memcpy(matrix_row(to, i), element, (size_t)bytes);
        else if (!deadline_poll(backend->deadline, i, 4 * bytes))
            big_parse(matrix_row(to, i), to.type, element, bytes);
    }
    backend_heed_stop(backend);
}

static void gather(struct backend *backend, void *to, enum dtype type, const struct array *from,
                   int64_t first, int64_t count) {
    const struct number_type number = from->type;
    const void *data = from->data;
    int64_t step = from->strides[from->axes - 1];
    if (backend_failed(backend))
        return;
    if (dtype_is_words(type)) {
        gather_big(backend, matrix_dense(to, type, count, 1), from, first);
        return;
    }
#pragma omp parallel for num_threads(threads_for(backend, count)) firstprivate(number, type, data, step)
    for (int64_t start = 0; start < count; start += STRETCH) {
        int64_t end = deadline_has_passed(backend->deadline) ? 0 : min_size(start + STRETCH, count);
        for (int64_t i = start; i < end;) {
            int64_t offset = array_offset(from, first + i);
            int64_t last = i + run_from(from, first + i, end - i);
            for (; i < last && dtype_is_complex(type); i++, offset += step)
                number_widen_to_complex(to, type, i, data, number, offset);
            for (; i < last; i++, offset += step)
                number_widen(to, type, i, data, number, offset);
        }
    }
    backend_heed_stop(backend);
}

static void scatter(struct backend *backend, const struct array *to, int64_t first, int64_t count,
                    const void *from) {
    if (from && backend_failed(backend)) // blanks are due even after a device is lost
        return;
    int bytes = to->type.bytes;
    int64_t step = to->strides[to->axes - 1];
#pragma omp parallel for num_threads(threads_for(backend, count)) firstprivate(bytes, step, from)
    for (int64_t start = 0; start < count; start += STRETCH) {
        for (int64_t i = start, end = min_size(start + STRETCH, count), run; i < end; i += run) {
            char *line = to->data + array_offset(to, first + i) * bytes;
            run = run_from(to, first + i, end - i);
            if (to->type.sort == NUMBER_TEXT)
                for (int64_t j = 0; j < run; j++)
                    strncpy(line + j * step * bytes, from ? (const char *)from + (i + j) * bytes : "",
                            (size_t)bytes);
            else if (!from && step == 1)
                memset(line, 0xff, (size_t)(run * bytes));
            else if (to->type.sort == NUMBER_COMPLEX)
                for (int64_t j = 0; j < run; j++)
                    number_place_complex(line, j * step, from, i + j, bytes);
            else
                for (int64_t j = 0; j < run; j++)
                    number_place(line, j * step, from, i + j, bytes);
        }
    }
}

static void cast_runs(struct backend *backend, struct cast cast, void *data, int64_t count, int64_t each,
                      bool *fails) {
    int64_t total = backend_failed(backend) ? 0 : count * each;
#pragma omp parallel for num_threads(threads_for(backend, total))
    for (int64_t start = 0; start < total; start += STRETCH) {
        int64_t end = deadline_has_passed(backend->deadline) ? start : min_size(start + STRETCH, total);
        for (int64_t i = start; (i = cast_until_fault(cast, data, i, end)) < end; i++) {
            __atomic_store_n(&fails[i / each], true, __ATOMIC_RELAXED);
            if (cast.read != cast.wanted)
                store_integer(data, DTYPE_U64, i, 0);
        }
    }
    backend_heed_stop(backend);
}

const struct array_kernels host_array_kernels = {gather, scatter, cast_runs};
