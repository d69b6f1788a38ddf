#include "io/h5/chunks.h"

#include "core/cutoffs.h"
#include "util/stop.h"

bool chunks_shape(const struct item *item, int64_t *shape) {
    if (item->attribute)
        return false;
    hsize_t sizes[MAX_AXES];
    hid_t creation = H5Dget_create_plist(item->id);
    bool chunked =
        H5Pget_layout(creation) == H5D_CHUNKED && H5Pget_chunk(creation, MAX_AXES, sizes) == item->axes;
    H5Pclose(creation);
    for (int axis = 0; chunked && axis < item->axes; axis++)
        shape[axis] = (int64_t)sizes[axis];
    return chunked;
}

bool chunk_grid_of(const struct item *item, struct chunk_grid *grid) {
    *grid = (struct chunk_grid){item->axes, .places = 1};
    if (!chunks_shape(item, grid->shape))
        return false;
    hsize_t limits[MAX_AXES] = {0};
    H5Sget_simple_extent_dims(item->space, NULL, limits);
    for (int axis = item->axes - 1; axis >= 0; axis--) {
        grid->count[axis] = ceil_div(item->shape[axis], grid->shape[axis]);
        grid->places = size_mul(grid->places, grid->count[axis]);
        grid->slowest_axis = limits[axis] == H5S_UNLIMITED ? axis : grid->slowest_axis;
    }
    return true;
}

void chunk_grid_corner(const struct chunk_grid *grid, int64_t place, hsize_t *corner) {
    for (int order = grid->axes - 1; order >= 0; order--) {
        int axis = order == 0 ? grid->slowest_axis : order - (order <= grid->slowest_axis);
        corner[axis] = (hsize_t)size_mul(grid->first[axis] + place % grid->count[axis], grid->shape[axis]);
        place /= grid->count[axis];
    }
}

int64_t chunk_stored_bytes(const struct item *item, const hsize_t *corner) {
    for (int axis = 0; axis < item->axes; axis++)
        if (corner[axis] >= (hsize_t)item->shape[axis])
            return 0;
    hsize_t bytes = 0;
    return H5Dget_chunk_storage_size(item->id, corner, &bytes) < 0 ? 0 : (int64_t)bytes;
}

// In row-major order.
static struct chunk_grid grid_around(struct chunk_grid grid, hid_t selection) {
    hsize_t first[MAX_AXES] = {0};
    hsize_t last[MAX_AXES] = {0};
    H5Sget_select_bounds(selection, first, last);
    grid.slowest_axis = 0;
    grid.places = 1;
    for (int axis = 0; axis < grid.axes; axis++) {
        grid.first[axis] = (int64_t)first[axis] / grid.shape[axis];
        grid.count[axis] = (int64_t)last[axis] / grid.shape[axis] + 1 - grid.first[axis];
        grid.places = size_mul(grid.places, grid.count[axis]);
    }
    return grid;
}

hid_t chunks_first_unwritten(const struct item *item, hid_t wanted) {
    enum { COUNTED_PER_LOOKUP = 32 }; // roughly, in the same time
    struct chunk_grid all;
    if (!chunk_grid_of(item, &all))
        return H5I_INVALID_HID;
    struct chunk_grid grid = grid_around(all, wanted);
    hsize_t written = 0;
    // A damaged index is no hole: the problems that need it fail by themselves.
    if (grid.places > all.places / COUNTED_PER_LOOKUP &&
        (H5Dget_num_chunks(item->id, item->space, &written) < 0 || written == (hsize_t)all.places))
        return H5I_INVALID_HID;
    for (int64_t place = 0; place < grid.places && !stop_is_overdue(); place++) {
        hsize_t corner[MAX_AXES] = {0};
        chunk_grid_corner(&grid, place, corner);
        if (chunk_stored_bytes(item, corner) > 0)
            continue;
        hsize_t within[MAX_AXES];
        for (int axis = 0; axis < item->axes; axis++)
            within[axis] = (hsize_t)min_size(grid.shape[axis], item->shape[axis] - (int64_t)corner[axis]);
        hid_t hole = H5Scopy(wanted);
        H5Sselect_hyperslab(hole, H5S_SELECT_AND, corner, NULL, within, NULL);
        if (H5Sget_select_npoints(hole) > 0)
            return hole;
        H5Sclose(hole);
    }
    return H5I_INVALID_HID;
}

void chunks_describe(const struct item *item, struct source *source) {
    int64_t chunk[MAX_AXES] = {0};
    if (item->attribute || item_is_plain(item) ||
        (H5Dget_offset(item->id) != HADDR_UNDEF && H5Dget_storage_size(item->id) > 0))
        return; // contiguous and written, which is cheaper to ask than the layout
    hid_t creation = H5Dget_create_plist(item->id);
    H5D_layout_t layout = H5Pget_layout(creation);
    H5Pclose(creation);
    source->is_unwritten = item->elements > 0 && layout != H5D_VIRTUAL && H5Dget_storage_size(item->id) == 0;
    source->is_chunked = layout == H5D_CHUNKED && chunks_shape(item, chunk);
    if (!source->is_chunked || source->is_unwritten)
        return;
    int deep = 0; // the first axis along which a chunk outlasts one step
    while (deep < item->axes - 1 && chunk[deep] == 1)
        deep++;
    int64_t bytes = (int64_t)H5Tget_size(item->type);
    for (int axis = 0; axis < item->axes; axis++)
        bytes = size_mul(bytes, chunk[axis]);
    int64_t *band = source->band_bytes;
    band[ALONG_ROWS] = bytes;
    for (int axis = deep + 1; axis < item->axes; axis++)
        band[ALONG_ROWS] = size_mul(band[ALONG_ROWS], ceil_div(item->shape[axis], chunk[axis]));
    band[ACROSS_ROWS] =
        deep == item->axes - 2 ? size_mul(bytes, ceil_div(item->shape[deep], chunk[deep])) : band[ALONG_ROWS];
}

int64_t chunks_least_cache_bytes(const struct source *source) {
    return source_bytes(source) < MIB
               ? 0
               : size_mul(max_size(source->bands, 1), source->band_bytes[source->direction]);
}

// A read may start in one band and end in the next, and the threads need several chunks to share.
int64_t chunks_cache_bytes(const struct source *source) {
    int64_t least = chunks_least_cache_bytes(source);
    return least == 0 ? 0
                      : size_add(least, max_size(source->band_bytes[source->direction],
                                                 min_size(STAGING_BYTES, source_bytes(source))));
}
