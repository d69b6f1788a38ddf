// Access by tiles to one problem's inputs and outputs, wherever they lie. Only rank 0 of the ranks that
// share the problem calls these. Tiles are dense, in host memory, and of the array's type.
#pragma once

#include "base/matrix.h"

struct block_io {
    // A false return has already been recorded, with its cause.
    bool (*read)(void *context, int input, struct tile tile, void *data);
    bool (*write)(void *context, int output, struct tile tile, const void *data);
    void *context;
    bool by_columns; // tiles of whole columns are the cheap ones
};
