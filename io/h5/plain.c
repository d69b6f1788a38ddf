#include "io/h5/plain.h"

#include "io/h5/format.h"
#include "io/h5/raw.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_HEADER_BYTES = 512, MOST_PLAIN_BYTES = 4096 };

static unsigned long file_number(hid_t object) {
    H5O_info_t info;
    return H5Oget_info2(object, &info, H5O_INFO_BASIC) >= 0 ? info.fileno : 0;
}

struct plain_file plain_file_of(hid_t file) {
    int descriptor = hdf_descriptor(file);
    return (struct plain_file){descriptor >= 0 && superblock_is_usual(descriptor) ? descriptor : -1,
                               file_number(file)};
}

bool plain_file_has(struct plain_file file, hid_t group) {
    return file.descriptor >= 0 && file_number(group) == file.number;
}

static int64_t number_at(const uint8_t *place, int bytes) {
    int64_t number = 0;
    memcpy(&number, place, (size_t)bytes);
    return number;
}

// Of a header's first block.
struct messages {
    const uint8_t *next, *end;
    bool is_old; // of version 1
};

static struct messages messages_of(const uint8_t *header, int64_t bytes) {
    enum { LENGTH_WIDTH = 0x03, HAS_TIMES = 0x20, OLD_PREFIX_BYTES = 16, TIMES_BYTES = 16 };
    if (header[0] == 1) {
        int64_t end = OLD_PREFIX_BYTES + number_at(header + 8, 4);
        return end <= bytes ? (struct messages){header + OLD_PREFIX_BYTES, header + end, true}
                            : (struct messages){0};
    }
    int flags = header[5];
    if (memcmp(header, "OHDR\2", 5) != 0 || flags & ~(LENGTH_WIDTH | HAS_TIMES) ||
        (flags & LENGTH_WIDTH) == 3)
        return (struct messages){0};
    int width = 1 << (flags & LENGTH_WIDTH);
    int start = 6 + (flags & HAS_TIMES ? TIMES_BYTES : 0) + width;
    int64_t end = start + number_at(header + start - width, width);
    bool is_sound = end + CHECKSUM_BYTES <= bytes &&
                    number_at(header + end, CHECKSUM_BYTES) == format_checksum(header, end);
    return is_sound ? (struct messages){header + start, header + end} : (struct messages){0};
}

static bool take_dataspace(struct item *item, const uint8_t *body, int64_t bytes) {
    enum { HAS_LIMITS = 1, NULL_SPACE = 2 };
    int start = body[0] == 1 ? 8 : 4;
    int axes = body[1];
    if (body[0] < 1 || body[0] > 2 || axes > MAX_AXES || body[2] > HAS_LIMITS || body[3] >= NULL_SPACE ||
        start + 8 * axes * (1 + body[2]) > bytes)
        return false;
    const uint8_t *lengths = body + start;
    item->axes = axes;
    item->elements = 1;
    for (int64_t axis = 0; axis < axes; axis++) {
        int64_t length = item->shape[axis] = number_at(lengths + 8 * axis, 8);
        if (length <= 0 || (body[2] && number_at(lengths + 8 * (axes + axis), 8) != length))
            return false;
        item->elements = size_mul(item->elements, length);
    }
    return true;
}

static bool has_no_fill_value(const uint8_t *body, int64_t bytes) {
    enum { IS_DEFINED = 0x20 };
    return body[0] == 3 ? !(body[1] & IS_DEFINED) : body[0] == 2 && bytes >= 8 && number_at(body + 4, 4) == 0;
}

bool item_open_plain(struct item *item, struct plain_file file, int64_t address) {
    enum {
        IS_SHARED = 0x02,
        LAYOUT_BYTES = 18,
        SLACK = 8
    }; // the last for a look at the start of any message
    uint8_t header[MOST_HEADER_BYTES + SLACK] = {0};
    ssize_t read =
        address > 0 && file.descriptor >= 0 ? pread(file.descriptor, header, MOST_HEADER_BYTES, address) : 0;
    struct messages messages = messages_of(header, read);
    struct item found = {.id = H5I_INVALID_HID, .space = H5I_INVALID_HID, .descriptor = file.descriptor};
    const struct format_type *type = NULL;
    int64_t stored_bytes = 0;
    int prefix = messages.is_old ? 8 : 4;
    bool is_plain = messages.next != NULL;
    while (is_plain && messages.end - messages.next >= prefix) {
        const uint8_t *head = messages.next + messages.is_old; // after all but the last byte of its type
        const uint8_t *body = messages.next + prefix;
        int64_t bytes = number_at(head + 1, 2);
        if (bytes > messages.end - body || head[3] & IS_SHARED)
            return false;
        switch (number_at(messages.next, 1 + messages.is_old)) {
        case MESSAGE_DATASPACE:
            is_plain = take_dataspace(&found, body, bytes);
            break;
        case MESSAGE_DATATYPE:
            type = format_type_from(body, bytes);
            break;
        case MESSAGE_FILL_VALUE:
            is_plain = has_no_fill_value(body, bytes);
            break;
        case MESSAGE_LAYOUT:
            is_plain = bytes >= LAYOUT_BYTES && body[0] == LAYOUT_VERSION && body[1] == LAYOUT_CONTIGUOUS;
            found.offset = is_plain ? number_at(body + 2, 8) : 0;
            stored_bytes = is_plain ? number_at(body + 10, 8) : 0;
            break;
        case MESSAGE_NIL:
        case MESSAGE_MODIFICATION_TIME:
            break;
        default:
            is_plain = false;
        }
        messages.next = body + bytes;
    }
    if (!is_plain || !type || found.offset <= 0 || found.offset > SIZE_OVERFLOW / 2 || found.elements == 0 ||
        stored_bytes > MOST_PLAIN_BYTES || stored_bytes != size_mul(found.elements, type->element_bytes))
        return false;
    found.type = type->id;
    *item = found;
    return true;
}

bool plain_read(const struct item *item, hid_t type, int64_t first, int64_t count, void *data) {
    int64_t size = (int64_t)H5Tget_size(item->type);
    if (first < 0 || first + count > item->elements || H5Tis_variable_str(item->type) != 0)
        return false;
    if (type == item->type || H5Tequal(type, item->type) > 0)
        return raw_read(item->descriptor, item->offset + first * size, data, count * size) == 0;
    int64_t wanted_size = (int64_t)H5Tget_size(type);
    void *values = calloc((size_t)count, (size_t)max_size(size, wanted_size));
    bool is_read = values &&
                   raw_read(item->descriptor, item->offset + first * size, values, count * size) == 0 &&
                   H5Tconvert(item->type, type, (size_t)count, values, NULL, H5P_DEFAULT) >= 0;
    if (is_read)
        memcpy(data, values, (size_t)(count * wanted_size));
    free(values);
    return is_read;
}
