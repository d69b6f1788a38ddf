#include "io/result/release_0_1.h"

#include "io/h5/raw.h"
#include "io/problem/attributes.h"
#include "io/result/reader.h"

#include <stdlib.h>
#include <string.h>

// It explains only those of its problems that have its status, and where records overlap, the one of fewer
// problems stands. The table's head and each record carry a check, so a torn record reads as a free one, and
// a file that another program has rewritten as one without a table.
struct old_cause {
    uint64_t job; // a hash of its path
    struct range problems;
    uint8_t status;
    char text[223];
    uint64_t check;
};

enum { HEAD_BYTES = sizeof(struct hash), MOST_RECORDS = 1024, OLD_CAUSE_BYTES = 256 };
_Static_assert(sizeof(struct old_cause) == OLD_CAUSE_BYTES, "the file format fixes a record's layout");

static bool is_sound(const struct old_cause *record) {
    return record->check == hash_bytes((struct hash){0}, record, offsetof(struct old_cause, check)).low &&
           record->problems.first >= 0 && record->problems.count > 0 &&
           record->text[sizeof record->text - 1] == '\0';
}

static int most_problems_first(const void *left, const void *right) {
    int64_t a = ((const struct old_cause *)left)->problems.count;
    int64_t b = ((const struct old_cause *)right)->problems.count;
    return (a < b) - (a > b);
}

static int read_records(struct old_causes *causes, int descriptor, int64_t offset, int64_t room) {
    if (offset <= 0 || room <= 0 || room > MOST_RECORDS ||
        size_add(offset, HEAD_BYTES + room * OLD_CAUSE_BYTES) > lseek(descriptor, 0, SEEK_END))
        return 0;
    struct hash head;
    int error = raw_read(descriptor, offset, &head, HEAD_BYTES);
    if (error ||
        !hashes_are_equal(
            head, hash_number(hash_number(hash_text((struct hash){0}, OLD_CAUSES_ATTRIBUTE), offset), room)))
        return error;
    causes->records = calloc((size_t)room, OLD_CAUSE_BYTES);
    if (!causes->records)
        return ENOMEM;
    error = raw_read(descriptor, offset + HEAD_BYTES, causes->records, room * OLD_CAUSE_BYTES);
    for (int64_t i = 0; !error && i < room; i++)
        if (is_sound(&causes->records[i]))
            causes->records[causes->count++] = causes->records[i];
    qsort(causes->records, (size_t)causes->count, OLD_CAUSE_BYTES, most_problems_first);
    return error;
}

int old_causes_read(struct old_causes *causes, hid_t file, const char *path) {
    *causes = (struct old_causes){0};
    int64_t place[2];
    if (!attribute_read_integers(file, OLD_CAUSES_ATTRIBUTE, 2, place))
        return 0;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    int error = read_records(causes, descriptor, place[0], place[1]);
    close(descriptor);
    return error;
}

void old_causes_find(const struct old_causes *causes, const char *job_path, struct range problems,
                     const uint8_t *status_codes, const char **texts) {
    uint64_t job = hash_text((struct hash){0}, job_path).low;
    for (int64_t k = 0; k < causes->count; k++) {
        const struct old_cause *cause = &causes->records[k];
        int64_t first = cause->problems.first - problems.first;
        int64_t end = size_add(cause->problems.first, cause->problems.count) - problems.first;
        for (int64_t i = max_size(first, 0); cause->job == job && i < min_size(end, problems.count); i++)
            if (status_codes[i] == cause->status)
                texts[i] = cause->text;
    }
}

static bool has_whole_first_output(const struct result_reader *reader, const struct job_record *record) {
    hid_t group = H5Gopen2(reader->file, record->path, H5P_DEFAULT);
    struct item item;
    bool is_whole = item_open(&item, group, record->schema->outputs[0].name, false) &&
                    H5Tget_class(item.type) == H5T_INTEGER;
    item_close(&item);
    H5Gclose(group);
    return is_whole;
}

void results_recall_whole_values(const struct result_reader *reader, struct job_record *record) {
    for (struct source *source = record->sources; source < record->sources + MAX_INPUTS; source++)
        if (source->magnitudes.has_fractions && has_whole_first_output(reader, record)) {
            source->magnitudes.has_fractions = false;
            reader->catalogue->validate(record);
        }
}
