#include "io/h5/format.h"

#include "io/h5/raw.h"

#include <stdlib.h>
#include <string.h>

static uint32_t rotate(uint32_t word, int bits) {
    return word << bits | word >> (32 - bits);
}

uint32_t format_checksum(const uint8_t *data, int64_t bytes) {
    static const int mixing[] = {4, 6, 8, 16, 19, 4};
    static const int finishing[] = {14, 11, 25, 16, 4, 14, 24};
    uint32_t start = 0xdeadbeef + (uint32_t)bytes;
    uint32_t state[3] = {start, start, start};
    for (; bytes > 0; data += sizeof state, bytes -= (int64_t)sizeof state) {
        uint32_t words[3] = {0};
        memcpy(words, data, (size_t)min_size(bytes, sizeof words));
        for (int i = 0; i < 3; i++)
            state[i] += words[i];
        if (bytes <= (int64_t)sizeof state)
            break;
#pragma GCC unroll 6
        for (int i = 0; i < COUNT_OF(mixing); i++) {
            uint32_t *last = &state[(i + 2) % 3];
            state[i % 3] = (state[i % 3] - *last) ^ rotate(*last, mixing[i]);
            *last += state[(i + 1) % 3];
        }
    }
    for (int i = 0; i < COUNT_OF(finishing); i++)
        state[(i + 2) % 3] =
            (state[(i + 2) % 3] ^ state[(i + 1) % 3]) - rotate(state[(i + 1) % 3], finishing[i]);
    return state[2];
}

static struct format_type **known_types;
static int known_count;

static const struct format_type *remember(hid_t type) {
    enum { PREFIX = 2, SIZE_FIELD = 4 }; // of H5Tencode's; and where a message has the element's size
    hid_t copy = H5Tcopy(type);
    size_t bytes = 0;
    struct format_type **list =
        (struct format_type **)realloc((void *)known_types, (size_t)(known_count + 1) * sizeof(void *));
    known_types = list ? list : known_types;
    struct format_type *known =
        list && H5Tencode(copy, NULL, &bytes) >= 0 ? malloc(sizeof *known + bytes) : NULL;
    if (!known || bytes > UINT16_MAX || H5Tencode(copy, known->message, &bytes) < 0) {
        free(known);
        H5Tclose(copy);
        return NULL;
    }
    known->id = copy;
    known->element_bytes = H5Tis_variable_str(copy) > 0 ? TEXT_REFERENCE_BYTES : (int64_t)H5Tget_size(copy);
    known->bytes = (int64_t)bytes - PREFIX;
    memmove(known->message, known->message + PREFIX, (size_t)known->bytes);
    memcpy(known->message + SIZE_FIELD, &known->element_bytes, sizeof(uint32_t));
    return known_types[known_count++] = known;
}

static void remember_numbers(void) {
    const hid_t numbers[] = {H5T_NATIVE_DOUBLE, H5T_NATIVE_INT64,  H5T_NATIVE_UINT64, H5T_NATIVE_FLOAT,
                             H5T_NATIVE_INT32,  H5T_NATIVE_UINT32, H5T_NATIVE_UINT8};
    for (int i = 0; i < COUNT_OF(numbers); i++)
        remember(numbers[i]);
}

const struct format_type *format_type_of(hid_t type) {
    if (known_count == 0)
        remember_numbers();
    for (int i = 0; i < known_count; i++)
        if (H5Tequal(known_types[i]->id, type) > 0)
            return known_types[i];
    return remember(type);
}

const struct format_type *format_type_from(const uint8_t *message, int64_t bytes) {
    if (known_count == 0)
        remember_numbers();
    for (int i = 0; i < known_count; i++)
        if (known_types[i]->bytes <= bytes &&
            memcmp(known_types[i]->message, message, (size_t)known_types[i]->bytes) == 0)
            return known_types[i];
    return NULL;
}

static const uint8_t SIGNATURE[8] = {0x89, 'H', 'D', 'F', '\r', '\n', 0x1a, '\n'};
enum { VERSION_FIELD = sizeof SIGNATURE, CHECKED_BYTES = SUPERBLOCK_BYTES - CHECKSUM_BYTES };

static int write_checked(int descriptor, uint8_t *superblock) {
    memcpy(superblock + CHECKED_BYTES, &(uint32_t){format_checksum(superblock, CHECKED_BYTES)},
           CHECKSUM_BYTES);
    return raw_write(descriptor, 0, superblock, SUPERBLOCK_BYTES);
}

int superblock_write(int descriptor, int64_t root, int64_t end) {
    uint8_t superblock[SUPERBLOCK_BYTES] = {[VERSION_FIELD] = 2, 8, 8};
    const int64_t addresses[] = {0, -1, end, root}; // the base first, and no extension
    memcpy(superblock, SIGNATURE, sizeof SIGNATURE);
    memcpy(superblock + CHECKED_BYTES - sizeof addresses, addresses, sizeof addresses);
    return write_checked(descriptor, superblock);
}

int superblock_extend(int descriptor, int64_t end) {
    uint8_t superblock[SUPERBLOCK_BYTES];
    int error = raw_read(descriptor, 0, superblock, sizeof superblock);
    if (error)
        return error;
    if (superblock[VERSION_FIELD] < 2) // as h5repack leaves it
        return raw_write(descriptor, superblock[VERSION_FIELD] == 0 ? 40 : 44, &end, sizeof end);
    memcpy(superblock + 28, &end, sizeof end);
    return write_checked(descriptor, superblock);
}

bool superblock_is_usual(int descriptor) {
    uint8_t start[16];
    if (raw_read(descriptor, 0, start, sizeof start) != 0 || memcmp(start, SIGNATURE, sizeof SIGNATURE) != 0)
        return false;
    const uint8_t *sizes = start + (start[VERSION_FIELD] < 2 ? 13 : 9);
    return start[VERSION_FIELD] <= 3 && sizes[0] == 8 && sizes[1] == 8;
}
