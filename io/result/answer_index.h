// The answered problems of some result files, by their digests.
#pragma once

#include "io/result/reader.h"

struct known_answer {
    struct hash digest;
    int64_t problem;
    int32_t job; // among the index's
    uint8_t status;
};

struct answer_index {
    struct result_reader **readers;
    int reader_count;
    struct indexed_job {
        struct result_reader *reader;
        int64_t index;
    } * jobs;
    int32_t job_count;
    struct known_answer *answers; // by file, job and problem
    int64_t count, room;
    const struct known_answer **slots; // a hash table
    int64_t slot_count;
};

// Unless a stop is overdue, it reports why it fails. It must be freed whatever this returns.
bool answer_index_build(struct answer_index *index, const char *const *paths, int count,
                        const struct catalogue *catalogue);
void answer_index_free(struct answer_index *index);

// The first with that digest, or NULL.
const struct known_answer *answer_index_find(const struct answer_index *index, struct hash digest);
