// See builtins.h.
#pragma once

namespace cooperative_groups {

struct grid_group {
    void sync() const;
};

grid_group this_grid();

} // namespace cooperative_groups
