// libFuzzer's target for io/text. An input is three bytes that stand for flags, and then a file. Besides
// running under the sanitizers, it must read the same with a byte-order mark and CRLF.
#include "text_formats.h"

#include "io/text/file.h"
#include "io/text/formats.h"
#include "util/sizes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FLAG_BYTES = 3, LONGEST_TEXT = 1 << 16 };

struct trial {
    struct text_settings settings;
    enum format_hint hint;
    struct matrix_request request;
    const char *encoding;
};

static void require(bool holds, const char *output_lock) {
    if (!holds) {
        fprintf(stderr, "it is not true that %s\n", output_lock);
        abort();
    }
}

static unsigned take_choice(unsigned *choices, unsigned count) {
    unsigned choice = *choices % count;
    *choices /= count;
    return choice;
}

// "000" stands for no flags.
static struct trial trial_of(const uint8_t *bytes) {
    static const char *const columns[] = {NULL, "2,1", "value,w", "3"};
    unsigned choices[FLAG_BYTES] = {bytes[0] ^ '0', bytes[1] ^ '0', bytes[2] ^ '0'};
    struct trial trial = {0};
    trial.request.need = (enum number_need)take_choice(&choices[0], NEED_ANY + 1);
    trial.request.may_be_vector = take_choice(&choices[0], 2);
    trial.hint = (enum format_hint)take_choice(&choices[0], HINT_CAPACITY_IS_GIVEN + 1);
    trial.settings.sums_duplicates = take_choice(&choices[1], 2);
    trial.settings.decimal_mark = take_choice(&choices[1], 2) ? ',' : '\0';
    trial.settings.format = (enum text_format)take_choice(&choices[1], FORMAT_TABLE + 1);
    trial.settings.has_modulus_2 = take_choice(&choices[1], 2);
    trial.settings.is_modulo_2_alone = trial.settings.has_modulus_2 && take_choice(&choices[1], 2);
    trial.encoding = take_choice(&choices[0], 2) ? "utf-16" : NULL;
    trial.settings.columns = columns[take_choice(&choices[2], COUNT_OF(columns))];
    trial.settings.delimiter = (enum delimiter)take_choice(&choices[2], DELIMITER_SPACE + 1);
    trial.settings.skipped_lines = take_choice(&choices[2], 3);
    trial.settings.skips_lines = trial.settings.skipped_lines > 0;
    trial.request.is_square = !trial.request.may_be_vector && trial.request.need == NEED_FINITE;
    trial.request.may_be_items = trial.request.is_square && trial.hint == HINT_NONE;
    trial.request.may_be_complex = trial.request.need == NEED_FINITE;
    enum verdict verdict = (enum verdict)take_choice(&choices[2], VERDICT_DROP + 1);
    for (int part = 0; part < PARTS; part++)
        trial.settings.verdicts[part] = verdict;
    return trial;
}

static uint64_t mix(uint64_t digest, int64_t value) {
    return (digest ^ (uint64_t)value) * 0x100000001B3 + 1;
}

static uint64_t digest_matrix(const struct parsed_matrix *matrix) {
    enum { STRETCH = 7 };
    int64_t elements = matrix->rows * matrix->cols;
    int parts = parsed_matrix_parts(matrix);
    require(matrix->is_sparse || matrix->store.count == elements * parts,
            "a dense matrix has all its elements");
    for (int64_t i = 0; i < matrix->entry_count; i++)
        require(matrix->entries[i].position > (i ? matrix->entries[i - 1].position : -1) &&
                    matrix->entries[i].position < elements,
                "entries are distinct, in order, and inside the matrix");
    uint64_t digest = mix(mix(matrix->store.type, matrix->rows), matrix->cols);
    for (int64_t first = 0; (first = parsed_matrix_skip_zeros(matrix, first)) < elements; first += STRETCH) {
        union number numbers[2 * STRETCH];
        int64_t count = min_size(STRETCH, elements - first);
        parsed_matrix_fill(matrix, first, count, numbers);
        for (int64_t i = 0; i < count * parts; i++)
            digest = mix(mix(digest, first), numbers[i].integer);
    }
    return digest;
}

static uint64_t digest_items(const struct items *items) {
    uint64_t digest = 0;
    int64_t next = 0;
    for (int64_t i = 0; i < items->count; i++) {
        const struct instance *instance = &items->instances[i];
        require(instance->first == next && instance->capacity >= 0, "instances follow each other");
        digest = mix(mix(mix(digest, instance->capacity), instance->optimum), slice_length(instance->name));
        for (; next < instance->first + instance->count; next++) {
            require(items->weights.numbers[next].integer >= 0, "no weight is negative");
            digest =
                mix(mix(digest, items->values.numbers[next].integer), items->weights.numbers[next].integer);
        }
    }
    require(items->count > 0 && next == items->values.count && next == items->weights.count,
            "every item is in an instance");
    return digest;
}

// What was read, or else the line of the fault.
static uint64_t digest_text(const struct trial *trial, const char *bytes, int64_t size) {
    char *exact = malloc((size_t)max_size(size, 1)); // so that reading past the end is noticed
    require(exact, "there is memory");
    struct text text;
    struct parsed_matrix matrix = {0};
    struct items items = items_start();
    uint64_t digest = 0;
    if (text_start(&text, "input", memcpy(exact, bytes, (size_t)size), size)) {
        enum text_format format = find_format(text, &trial->settings, trial->hint);
        if (trial->hint >= HINT_ITEMS || (trial->hint == HINT_NONE && format == FORMAT_ITEM_LISTS))
            digest = read_items(&text, format, &trial->settings, &items) ? digest_items(&items) : 0;
        else if (read_matrix(&text, format, &trial->settings, trial->request, &matrix))
            digest = digest_matrix(&matrix);
    }
    items_free(&items);
    parsed_matrix_free(&matrix);
    free(exact);
    return digest ? digest : (uint64_t)text.line;
}

static void try_text(const struct trial *trial, const char *bytes, int64_t size) {
    static char windows[3 + 2 * LONGEST_TEXT] = "\xEF\xBB\xBF";
    uint64_t digest = digest_text(trial, bytes, size);
    if (size == 0 || bytes[0] == windows[0] || memchr(bytes, '\r', (size_t)size))
        return;
    int64_t length = 3;
    for (int64_t i = 0; i < size; i++) {
        if (bytes[i] == '\n')
            windows[length++] = '\r';
        windows[length++] = bytes[i];
    }
    require(digest_text(trial, windows, length) == digest, "a byte-order mark and CRLF change nothing");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < FLAG_BYTES)
        return 0;
    report_set_verbosity(VERBOSITY_SILENT);
    struct trial trial = trial_of(data);
    const char *file = (const char *)data + FLAG_BYTES;
    int64_t length = (int64_t)size - FLAG_BYTES;
    int descriptor = memfd_create("input", 0);
    require(write(descriptor, file, (size_t)length) == length, "the input is in a file");
    struct strbuf path = strbuf_format("/dev/fd/%d", descriptor);
    struct file_bytes loaded;
    if (file_load(&loaded, path.text, trial.encoding != NULL) && !foreign_format_of(&loaded) &&
        (!trial.encoding || file_decode(&loaded, trial.encoding))) {
        file_is_utf8(&loaded);
        try_text(&trial, loaded.bytes, min_size(loaded.size, LONGEST_TEXT));
    }
    free(loaded.bytes);
    close(descriptor);
    return 0;
}
