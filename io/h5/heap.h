// Adding texts of any length to an HDF5 file that the library does not have open. They go into new
// collections of its global heap, at the file's end, which no reader sees until superblock_extend. The calls
// return 0, or an error's number.
#pragma once

#include "io/h5/format.h"

enum { COLLECTION_BYTES = 4096 }; // the least that the format allows

// An element of a dataset of such texts. All zeros are the empty text.
struct text_reference {
    uint8_t bytes[TEXT_REFERENCE_BYTES];
};

// Start with only the descriptor set.
struct text_heap {
    int descriptor;
    int64_t end;    // of its last collection, or 0
    int used, last; // bytes of the open one, or 0; and where its last text starts
    uint16_t count;
    uint8_t collection[COLLECTION_BYTES];
};

// A text is cut off after 1 KiB.
int heap_add(struct text_heap *heap, const char *text, struct text_reference *reference);

// Writes the open collection, and closes it.
int heap_flush(struct text_heap *heap);

// Writes it, and makes them all part of a file that no reader has yet.
int heap_close(struct text_heap *heap);
