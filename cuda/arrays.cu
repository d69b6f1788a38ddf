// Callers' arrays. The grid strides over the elements in C order, one to a thread, so the dense side is
// always coalesced. Memory bounds these kernels, or with several axes the divisions that find an element.
#include "cuda/kernels.cuh"

namespace {

__global__ void gather(void *to, dtype type, const array from, int64_t first, int64_t count) {
    for (int64_t i = grid_thread(); i < count; i += grid_threads())
        if (dtype_is_complex(type))
            number_widen_to_complex(to, type, i, from.data, from.type, array_offset(&from, first + i));
        else
            number_widen(to, type, i, from.data, from.type, array_offset(&from, first + i));
}

__global__ void scatter(const array to, int64_t first, int64_t count, const void *from) {
    for (int64_t i = grid_thread(); i < count; i += grid_threads())
        if (to.type.sort == NUMBER_COMPLEX)
            number_place_complex(to.data, array_offset(&to, first + i), from, i, to.type.bytes);
        else
            number_place(to.data, array_offset(&to, first + i), from, i, to.type.bytes);
}

template <typename Word>
__global__ void cast_words(cast cast, Word *data, int64_t total, int64_t each, bool *fails) {
    for (int64_t i = grid_thread(); i < total; i += grid_threads()) {
        union {
            Word word;
            uint64_t room; // for any type that cast_element may take it for
        } element = {data[i]};
        bool survives = cast_element(cast, &element);
        if (!survives)
            fails[i / each] = true;
        if (cast.read != cast.wanted)
            data[i] = survives ? element.word : 0;
    }
}

void launch_gather(backend *backend, void *to, dtype type, const array *from, int64_t first, int64_t count) {
    launch(backend, "gathering an array", gather, striding_grid(backend, count), to, type, *from, first,
           count);
}

void launch_scatter(backend *backend, const array *to, int64_t first, int64_t count, const void *from) {
    launch(backend, "filling an array", scatter, striding_grid(backend, count), *to, first, count, from);
}

void launch_cast(backend *backend, cast cast, void *data, int64_t count, int64_t each, bool *fails) {
    Scratch scratch(backend);
    bool *marks = scratch.filled<bool>(count, 0);
    each *= dtype_parts(cast.read);
    cast = cast_of_parts(cast);
    int64_t total = count * each;
    if (dtype_size(cast.read) == 4)
        launch(backend, "checking an array", cast_words<uint32_t>, striding_grid(backend, total), cast,
               static_cast<uint32_t *>(data), total, each, marks);
    else
        launch(backend, "checking an array", cast_words<uint64_t>, striding_grid(backend, total), cast,
               static_cast<uint64_t *>(data), total, each, marks);
    read_back(backend, fails, marks, count);
}

} // namespace

const array_kernels gpu_array_kernels = {launch_gather, launch_scatter, launch_cast};
