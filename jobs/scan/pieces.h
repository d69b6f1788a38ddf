// Cutting a scan into pieces, and the carries that make them independent.
#pragma once

#include "jobs/scan/fields.h"

// Without its pointers. `piece` is NULL for the whole tensor.
struct scan_call scan_call_of(const struct job *job, const struct piece *piece);

// A carry is each line's total and then, with segments, each line's last id. An integer total that has
// wrapped within its segment has a nonzero `extra`.
void scan_set_carry(struct scan_call *call, const void *carry);

int64_t scan_piece_count(const struct job *job);
struct piece scan_piece(const struct job *job, int64_t index);
bool scan_piece_ends_lines(const struct job *job, const struct piece *piece);
void scan_advance_carry(const struct job *job, const struct piece *piece, const void *const *inputs,
                        void *carry);
