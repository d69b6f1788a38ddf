// A problem file or a result file, seen job by job in one form. Whatever returns false has said why.
#pragma once

#include "io/result/file.h"

// One number or text of any type, on its way from a file to the user.
enum value_type {
    VALUE_BLANK,
    VALUE_SIGNED,
    VALUE_UNSIGNED,
    VALUE_F32,
    VALUE_F64,
    VALUE_C64,
    VALUE_C128,
    VALUE_BOOLEAN,
    VALUE_TEXT,
    VALUE_BIG // an integer, as decimal text that lasts as long as its block or array
};

struct value {
    enum value_type type;
    union {
        int64_t integer; // booleans too
        uint64_t natural;
        double real;
        const char *text;
    };
    double imaginary;
};

static inline struct value value_of_integer(int64_t integer) {
    return (struct value){VALUE_SIGNED, .integer = integer};
}

// Blank for NULL.
static inline struct value value_of_text(const char *text) {
    return (struct value){text ? VALUE_TEXT : VALUE_BLANK, .text = text};
}

static inline bool value_is_real(struct value value) {
    return value.type == VALUE_F32 || value.type == VALUE_F64;
}

static inline bool value_is_complex(struct value value) {
    return value.type == VALUE_C64 || value.type == VALUE_C128;
}

// Of a complex number. Any other value stands for both its parts.
static inline struct value value_part(struct value value, bool imaginary) {
    if (!value_is_complex(value))
        return value;
    return (struct value){value.type == VALUE_C64 ? VALUE_F32 : VALUE_F64,
                          .real = imaginary ? value.imaginary : value.real};
}

static inline struct value value_load(const void *data, enum dtype type, int64_t index) {
    if (dtype_is_complex(type))
        return (struct value){type == DTYPE_C64 ? VALUE_C64 : VALUE_C128,
                              .real = load_real(data, dtype_of_part(type), 2 * index),
                              .imaginary = load_real(data, dtype_of_part(type), 2 * index + 1)};
    if (dtype_is_real(type))
        return (struct value){type == DTYPE_F32 ? VALUE_F32 : VALUE_F64,
                              .real = load_real(data, type, index)};
    return (struct value){dtype_is_signed_integer(type) ? VALUE_SIGNED : VALUE_UNSIGNED,
                          .natural = type == DTYPE_U8 ? ((const uint8_t *)data)[index]
                                                      : load_integer(data, type, index)};
}

enum { MOST_LABELS = 200, MOST_FIELDS = MAX_INPUTS + MAX_OUTPUTS + MOST_LABELS, BLOCK_ROWS = 4096 };

// An option, or an attribute of the user's.
struct note {
    char *name;
    bool is_option;
    bool is_list;
    int count;            // a single blank stands for what is too long or too intricate to show
    struct value *values; // they own their texts
};

enum field_role { FIELD_PARAMETER, FIELD_INPUT, FIELD_OUTPUT, FIELD_LABEL };

// One problem's share of a dataset, with its axes in the writer's order.
struct view_field {
    const char *name;
    enum field_role role;
    enum dtype type;
    bool is_shared; // by the problems of a batch
    int axes;
    int64_t shape[MAX_AXES];
    int64_t elements;
    int64_t bit_cols; // of an output of packed bits, or 0
};

struct job_view {
    const char *path;
    int kind;
    const struct schema *schema;
    int64_t count;
    bool batched;
    const struct grid *grid;
    struct range held; // all, except in a shard
    // The rest waits for view_describe_job.
    bool column_major;
    struct job_seconds seconds; // and these for view_read_seconds
    int note_count, field_count;
    struct note *notes; // by name
    struct view_field *fields;
};

// Consecutive problems. In a problem file all are `pending`.
struct view_block {
    int64_t first, count;
    uint8_t status_codes[BLOCK_ROWS];
    const char *causes[BLOCK_ROWS];                // NULL where none is known
    struct value scalars[MOST_FIELDS][BLOCK_ROWS]; // of the fields without axes; blank if they mean nothing
};

struct file_view {
    const char *path;
    bool has_results;
    struct provenance provenance; // of results; a text that is missing is NULL
    struct shard shard;
    int64_t job_count;
    struct job_view job; // the one that is open
    struct view_state *state;
};

// It must be closed whatever this returns.
bool view_open(struct file_view *view, const char *path, const struct catalogue *catalogue);
void view_close(struct file_view *view);

const char *view_job_path(const struct file_view *view, int64_t index);

// Opening a job closes the one before. It is cheap, and enough for its statuses and causes.
bool view_open_job(struct file_view *view, int64_t index);
bool view_describe_job(struct file_view *view);
bool view_read_seconds(struct file_view *view); // a problem file has none

// From `first` on, at least one; or NULL. It lasts until the next call.
const struct view_block *view_read_block(struct file_view *view, int64_t first);

// Reads an output of a problem of the current block, which must have an answer. Its values can then be had
// by their positions, with the writer's last axis running fastest.
bool view_read_array(struct file_view *view, int field, int64_t problem);
struct value view_array_value(const struct file_view *view, int64_t position);
