// Cutting a scan into pieces, and the carries that make them independent.
#pragma once

#include "jobs/kind.h"

enum { SCAN_X };
enum { SCAN_AXIS, SCAN_OPERATION, SCAN_EXCLUSIVE, SCAN_REVERSE, SCAN_OVERFLOW };
enum { SCAN_OVERFLOW_INVALID, SCAN_OVERFLOW_WRAP };
enum { SCAN_Y };
enum {
    SCAN_OUTER,
    SCAN_LENGTH,
    SCAN_INNER
}; // the tensor is seen as slabs of `length` rows of `inner` elements

// Without its pointers. `piece` is NULL for the whole tensor.
struct scan_call scan_call_of(const struct job *job, const struct piece *piece);

int64_t scan_piece_count(const struct job *job);
struct piece scan_piece(const struct job *job, int64_t index);
bool scan_piece_ends_lines(const struct job *job, const struct piece *piece);
void scan_advance_carry(const struct job *job, const struct piece *piece, const void *input, void *carry);
