// Access by tiles to one problem's inputs and outputs, wherever they lie. Only rank 0 of the ranks that
// share the problem calls these. Tiles are dense, in host memory, and of the array's type.
#pragma once

#include "core/matrix.h"
#include "core/schema.h"

struct block_io {
    // A false return has already been recorded, with its cause.
    bool (*read)(void *context, int input, struct tile tile, void *data);
    bool (*write)(void *context, int output, struct tile tile, const void *data);
    void *context;
    bool by_columns;                              // tiles of whole columns are the cheap ones
    bool reads_across[MAX_INPUTS];                // but for these inputs it is the other way round
    void (*advance)(void *context, double share); // optional: hears how much of the problem is done

    // Arrays that lie in back-end memory, and so bypass the calls above, unless their data is NULL.
    struct matrix resident_inputs[MAX_INPUTS];   // on every rank, its rows as dealt
    struct matrix resident_outputs[MAX_OUTPUTS]; // whole, for a rank that works alone; or in host memory
    bool is_on_backend[MAX_OUTPUTS];             // which of the two
};
