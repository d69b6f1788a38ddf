#include "io/result/causes.h"

#include "core/statuses.h"
#include "io/h5/raw.h"
#include "io/problem/attributes.h"
#include "io/result/file.h"
#include "util/hash.h"

#include <stdlib.h>
#include <string.h>

enum { HEAD_BYTES = sizeof(struct hash) };
_Static_assert(sizeof(struct stored_cause) == STORED_CAUSE_BYTES, "the file format fixes a record's layout");

uint64_t cause_job_key(const char *path) {
    return hash_text((struct hash){0}, path).low;
}

static struct hash head_of(int64_t offset, int64_t room) {
    return hash_number(hash_number(hash_text((struct hash){0}, CAUSES_ATTRIBUTE), offset), room);
}

static uint64_t check_of(const struct stored_cause *record) {
    return hash_bytes((struct hash){0}, record, offsetof(struct stored_cause, check)).low;
}

static bool write_empty(struct cause_table *table, hid_t dataset, size_t bytes) {
    table->offset = (int64_t)H5Dget_offset(dataset);
    struct hash *image = calloc(1, bytes);
    if (image)
        *image = head_of(table->offset, table->room);
    bool written = image && H5Dwrite(dataset, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, image) >= 0;
    free(image);
    return written;
}

bool cause_table_create(struct cause_table *table, hid_t file, int64_t problems, int64_t shards) {
    int64_t room = clamp_size(problems, 1, max_size(MOST_STORED_CAUSES / max_size(shards, 1), MAX_ERRORS));
    *table = (struct cause_table){.room = room, .records = calloc((size_t)room, STORED_CAUSE_BYTES)};
    hsize_t bytes = HEAD_BYTES + (hsize_t)room * STORED_CAUSE_BYTES;
    hid_t space = H5Screate_simple(1, &bytes, NULL);
    hid_t reserved = hdf_reserved_dataset();
    hid_t dataset = H5Dcreate_anon(file, H5T_NATIVE_UINT8, space, reserved, H5P_DEFAULT);
    // HDF5 frees an object whose count of links is 0.
    bool created =
        dataset >= 0 && H5Oincr_refcount(dataset) >= 0 && table->records &&
        write_empty(table, dataset, bytes) &&
        attribute_write_integers(file, CAUSES_ATTRIBUTE, 1, (hsize_t[]){2}, (int64_t[]){table->offset, room});
    created = dataset >= 0 && H5Dclose(dataset) >= 0 && created;
    H5Pclose(reserved);
    H5Sclose(space);
    return created;
}

void cause_table_free(struct cause_table *table) {
    free(table->records);
    *table = (struct cause_table){0};
}

static bool is_sound(const struct stored_cause *record) {
    return record->check == check_of(record) && record->problems.first >= 0 && record->problems.count > 0 &&
           record->text[sizeof record->text - 1] == '\0';
}

static int read_records(struct cause_table *table, int descriptor, int64_t offset, int64_t room) {
    if (offset <= 0 || room <= 0 || room > MOST_STORED_CAUSES ||
        size_add(offset, HEAD_BYTES + room * STORED_CAUSE_BYTES) > lseek(descriptor, 0, SEEK_END))
        return 0;
    struct hash head;
    int error = raw_read(descriptor, offset, &head, HEAD_BYTES);
    if (error || head.low != head_of(offset, room).low || head.high != head_of(offset, room).high)
        return error;
    *table = (struct cause_table){offset, room, .records = calloc((size_t)room, STORED_CAUSE_BYTES)};
    error = table->records
                ? raw_read(descriptor, offset + HEAD_BYTES, table->records, room * STORED_CAUSE_BYTES)
                : ENOMEM;
    for (int64_t i = 0; !error && i < room; i++) {
        if (is_sound(&table->records[i]))
            table->used = i + 1;
        else
            table->records[i] = (struct stored_cause){0};
    }
    return error;
}

int cause_table_read(struct cause_table *table, hid_t file, const char *path) {
    *table = (struct cause_table){0};
    int64_t place[2];
    if (!attribute_read_integers(file, CAUSES_ATTRIBUTE, 2, place))
        return 0;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    int error = read_records(table, descriptor, place[0], place[1]);
    close(descriptor);
    return error;
}

static int store(struct cause_table *table, int descriptor, int64_t index, struct stored_cause record) {
    record.check = record.problems.count > 0 ? check_of(&record) : 0;
    table->records[index] = record;
    table->used = max_size(table->used, index + 1);
    return raw_write(descriptor, table->offset + HEAD_BYTES + index * STORED_CAUSE_BYTES, &record,
                     STORED_CAUSE_BYTES);
}

static int64_t end_of(const struct stored_cause *record) {
    return size_add(record->problems.first, record->problems.count);
}

// A shortage or a fault tends to strike chunk after chunk.
static bool can_join(const struct stored_cause *a, const struct stored_cause *b) {
    return a->problems.first <= end_of(b) && b->problems.first <= end_of(a) && a->status == b->status &&
           strcmp(a->text, b->text) == 0;
}

static int join(struct cause_table *table, int descriptor, int64_t index, const struct stored_cause *cause) {
    const struct stored_cause *known = &table->records[index];
    struct stored_cause joined = *known;
    joined.problems.first = min_size(known->problems.first, cause->problems.first);
    joined.problems.count = max_size(end_of(known), end_of(cause)) - joined.problems.first;
    return joined.problems.count > known->problems.count ? store(table, descriptor, index, joined) : 0;
}

int cause_table_add(struct cause_table *table, int descriptor, const struct stored_cause *cause,
                    int64_t jobs) {
    int64_t vacant = table->used;
    int64_t of_job = 0;
    for (int64_t i = 0; i < table->used; i++) {
        const struct stored_cause *known = &table->records[i];
        if (known->problems.count == 0)
            vacant = min_size(vacant, i);
        else if (known->job == cause->job && can_join(known, cause))
            return join(table, descriptor, i, cause);
        else
            of_job += known->job == cause->job;
    }
    bool fits = vacant < table->room && of_job < max_size(MOST_STORED_CAUSES / jobs, MAX_ERRORS);
    return fits ? store(table, descriptor, vacant, *cause) : 0;
}

int cause_table_forget_retried(struct cause_table *table, int descriptor, const char *job_path) {
    uint64_t job = cause_job_key(job_path);
    int error = 0;
    for (int64_t i = 0; !error && i < table->used; i++)
        if (table->records[i].job == job && table->records[i].status > STATUS_INVALID)
            error = store(table, descriptor, i, (struct stored_cause){0});
    return error;
}
