#include "core/grid.h"

static int64_t length_from_last(const struct grid *grid, int axis) {
    return axis < grid->axes ? grid->shape[grid->axes - 1 - axis] : 1;
}

int64_t grid_slab_count(const struct grid *grid, axis_set varies) {
    int64_t count = 1;
    for (int axis = 0; axis < grid->axes; axis++)
        count = size_mul(count, varies >> axis & 1 ? length_from_last(grid, axis) : 1);
    return count;
}

int64_t grid_count(const struct grid *grid) {
    return grid_slab_count(grid, UINT32_MAX);
}

axis_set grid_long_axes(const struct grid *grid) {
    axis_set axes = 0;
    for (int axis = 0; axis < grid->axes; axis++)
        axes |= (axis_set)(length_from_last(grid, axis) != 1) << axis;
    return axes;
}

axis_set grid_broadcast(struct grid *grid, const struct grid *other) {
    struct grid both = {grid->axes > other->axes ? grid->axes : other->axes};
    axis_set clashes = 0;
    for (int axis = 0; axis < both.axes; axis++) {
        int64_t own = length_from_last(grid, axis);
        int64_t others = length_from_last(other, axis);
        clashes |= (axis_set)(own != others && own != 1 && others != 1) << axis;
        both.shape[both.axes - 1 - axis] = own == 1 ? others : own;
    }
    if (!clashes)
        *grid = both;
    return clashes;
}

int64_t grid_slab(const struct grid *grid, axis_set varies, int64_t problem) {
    int64_t slab = 0;
    for (int64_t step = 1, axis = grid->axes - 1; varies && problem > 0; varies >>= 1, axis--) {
        slab += varies & 1 ? problem % grid->shape[axis] * step : 0;
        step *= varies & 1 ? grid->shape[axis] : 1;
        problem /= grid->shape[axis];
    }
    return slab;
}

int64_t grid_repeats(const struct grid *grid, axis_set varies) {
    return grid_slab_count(grid, (varies - 1) & ~varies);
}

struct range grid_span(const struct grid *grid, axis_set varies, struct range *problems) {
    if (varies == 0 || varies == grid_long_axes(grid))
        return varies ? *problems : (struct range){0, 1};
    int64_t low = grid_slab(grid, varies, problems->first);
    int64_t high = low;
    for (int64_t i = 1; i < problems->count; i++) {
        int64_t slab = grid_slab(grid, varies, problems->first + i);
        if (max_size(high, slab) - min_size(low, slab) >= problems->count) {
            problems->count = i;
            break;
        }
        low = min_size(low, slab);
        high = max_size(high, slab);
    }
    return (struct range){low, high - low + 1};
}
