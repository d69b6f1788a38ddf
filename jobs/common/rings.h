// The option `ring`, and entries of any size, which rref and polymul share.
#pragma once

#include "jobs/common/kind.h"

enum ring { RING_MODULAR, RING_INTEGERS };
extern const char *const ring_choices[];
#define RING_FIELD                                                                                           \
    { "ring", "", OPTION_CHOICE, ring_choices, .may_be_label = true, .is_exact = true }

#define RING_KEYWORDS "ring=z|zz|q|qq|int|integer|exact|rational|rationals|real|reals|complex "

// Over the integers, a kind derives first the bits of the numbers behind its answer.
enum { DERIVED_EXACT_BITS = 0 };

// Chooses the job's variant, and shapes its modulus or reports that there must be none. It comes after the
// other inputs. One that is `implied` may be left out.
bool shape_ring(struct job_record *record, int ring_option, int modulus, bool implied);

// The type of an exact output whose numbers have at most so many bits, unless that is past the limit.
bool exact_type(const struct job_record *record, int output, int64_t bits, enum dtype *type);

// For a problem whose numbers are larger than those that its job was validated with.
#define OUTGROWN "its numbers have outgrown the outputs, which were sized when the job was prepared"

// The variant that reduces big entries, and passes the residues on to the kind itself.
extern const struct kind big_entries_variant;
