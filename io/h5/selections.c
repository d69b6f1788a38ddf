#include "io/h5/virtual.h"

#include <inttypes.h>

struct hyperslab {
    hsize_t start[MAX_AXES], stride[MAX_AXES], count[MAX_AXES], block[MAX_AXES];
};

static bool is_regular(hid_t selection, struct hyperslab *slab) {
    return H5Sget_select_type(selection) == H5S_SEL_HYPERSLABS && H5Sis_regular_hyperslab(selection) > 0 &&
           H5Sget_regular_hyperslab(selection, slab->start, slab->stride, slab->count, slab->block) >= 0;
}

static bool combine(hid_t space, H5S_seloper_t operation, const struct hyperslab *slab) {
    return H5Sselect_hyperslab(space, operation, slab->start, slab->stride, slab->count, slab->block) >= 0;
}

// Or -1.
static int unlimited_axis(hid_t selection, struct hyperslab *slab) {
    int axis = is_regular(selection, slab) ? H5Sget_simple_extent_ndims(selection) - 1 : -1;
    while (axis >= 0 && slab->count[axis] != H5S_UNLIMITED && slab->block[axis] != H5S_UNLIMITED)
        axis--;
    return axis;
}

hid_t selection_of_all(const struct item *item) {
    hid_t all = H5Scopy(item->space);
    H5Sselect_all(all);
    return all;
}

int64_t selection_slices_within(hid_t selection, const struct item *item) {
    struct hyperslab slab;
    int axis = unlimited_axis(selection, &slab);
    if (axis < 0)
        return -1;
    if (axis >= item->axes || (hsize_t)item->shape[axis] <= slab.start[axis])
        return 0;
    hsize_t room = (hsize_t)item->shape[axis] - slab.start[axis];
    if (slab.block[axis] >= slab.stride[axis])
        return (int64_t)room;
    return (int64_t)(room / slab.stride[axis] * slab.block[axis]) +
           min_size((int64_t)(room % slab.stride[axis]), (int64_t)slab.block[axis]);
}

int64_t selection_slices_per_block(hid_t selection) {
    struct hyperslab slab;
    int axis = unlimited_axis(selection, &slab);
    return axis < 0 ? -1 : slab.block[axis] < SIZE_OVERFLOW ? (int64_t)slab.block[axis] : SIZE_OVERFLOW;
}

// Whole blocks, and then a part of one.
static bool select_slices(hid_t space, struct hyperslab slab, int axis, struct range slices) {
    hsize_t block = slab.block[axis];
    if (block == 0 || H5Sselect_none(space) < 0)
        return false;
    slab.start[axis] += (hsize_t)slices.first / block * slab.stride[axis];
    slab.count[axis] = (hsize_t)slices.count / block;
    if (slab.count[axis] > 0 && !combine(space, H5S_SELECT_OR, &slab))
        return false;
    slab.start[axis] += slab.count[axis] * slab.stride[axis];
    slab.count[axis] = 1;
    slab.block[axis] = (hsize_t)slices.count % block;
    return slab.block[axis] == 0 || combine(space, H5S_SELECT_OR, &slab);
}

hid_t selection_within(hid_t selection, const struct item *item, struct range slices) {
    if (H5Sget_select_type(selection) == H5S_SEL_ALL)
        return selection_of_all(item);
    struct hyperslab slab;
    int axis = unlimited_axis(selection, &slab);
    hid_t copy = H5Scopy(selection);
    if (H5Sget_simple_extent_ndims(selection) == item->axes && H5Sextent_copy(copy, item->space) >= 0 &&
        (axis < 0 || select_slices(copy, slab, axis, slices)) && H5Sselect_valid(copy) > 0)
        return copy;
    H5Sclose(copy);
    return H5I_INVALID_HID;
}

bool selection_subtract(hid_t from, hid_t selection) {
    struct hyperslab slab;
    if (H5Sget_select_npoints(selection) == 0)
        return true;
    if (H5Sget_select_type(selection) == H5S_SEL_ALL)
        return H5Sselect_none(from) >= 0;
    if (is_regular(selection, &slab))
        return combine(from, H5S_SELECT_NOTB, &slab);
    int axes = H5Sget_simple_extent_ndims(selection);
    hssize_t blocks = H5Sget_select_hyper_nblocks(selection);
    for (hssize_t i = 0; i < blocks; i++) {
        hsize_t corners[2 * MAX_AXES];
        if (H5Sget_select_hyper_blocklist(selection, (hsize_t)i, 1, corners) < 0)
            return false;
        for (int axis = 0; axis < axes; axis++)
            slab.count[axis] = corners[axes + axis] + 1 - corners[axis];
        if (H5Sselect_hyperslab(from, H5S_SELECT_NOTB, corners, NULL, slab.count, NULL) < 0)
            return false;
    }
    return blocks >= 0;
}

struct strbuf selection_first_block(hid_t selection) {
    hsize_t corners[2 * MAX_AXES] = {0};
    int axes = H5Sget_simple_extent_ndims(selection);
    H5Sget_select_bounds(selection, corners, corners + axes);
    int64_t within_bounds = 1;
    for (int axis = 0; axis < axes; axis++)
        within_bounds = size_mul(within_bounds, (int64_t)(corners[axes + axis] + 1 - corners[axis]));
    if (H5Sget_select_npoints(selection) < within_bounds)
        H5Sget_select_hyper_blocklist(selection, 0, 1, corners);
    struct strbuf text = strbuf_format("[");
    for (int axis = 0; axis < axes; axis++)
        strbuf_append(&text, "%s%" PRIu64 ":%" PRIu64, axis ? "," : "", (uint64_t)corners[axis],
                      (uint64_t)corners[axes + axis] + 1);
    strbuf_append(&text, "]");
    return text;
}
