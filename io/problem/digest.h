// Digests, by which results are matched with inputs. Result files record them, so nothing may change what
// they are for a given input.
#pragma once

#include "io/problem/file.h"

// What identifies a problem file's content: its jobs' paths, kinds, options, shapes, types and values. An
// outline has only the values of the parameters, and so takes no reading.
struct digest {
    char text[33];
    bool is_outline;
};

// Whether an outline will do for each of so many shards. Shard 0 then reads the problems of the others for
// their digests, which merging compares with those that the others found.
bool digest_may_be_outline(const struct problem_file *file, int64_t shards);

// Returns false if memory is short, which it reports, or if a stop is overdue.
bool digest_compute(struct problem_file *file, int threads, bool is_outline, struct digest *digest);

// Of one slab of an input as the file stores it, by reading it. False if that did not come to an end.
bool digest_of_slab(struct problem_file *file, const struct job_record *record, int input, int64_t slab,
                    struct hash *hash);

// What identifies one problem, in whatever job it stands: its kind, its options, its outputs' shapes and its
// inputs' values. Zeros mean that it is not known, as for one that cannot be read.

enum { MOST_DIGESTS = 1 << 16 }; // that the visitor gets at a time

static inline bool hash_is_known(struct hash hash) {
    return hash.low || hash.high;
}

static inline bool hashes_disagree(struct hash a, struct hash b) {
    return hash_is_known(a) && hash_is_known(b) && !hashes_are_equal(a, b);
}

// From the inputs and the statuses that problem_file_read has just given.
void digests_of_problems(struct problem_file *file, const struct job_record *record,
                         const struct statuses *statuses, const void *const inputs[MAX_INPUTS],
                         struct hash *digests);

// The same by reading. Returns false if the visitor does, if a stop is overdue, or after reporting that
// memory is short.
typedef bool digest_visitor(void *context, struct range problems, const struct hash *digests);
bool digests_visit(struct problem_file *file, const struct job_record *record, struct range problems,
                   digest_visitor *visit, void *context);
