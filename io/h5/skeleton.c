#include "io/h5/skeleton.h"

#include "io/h5/format.h"
#include "io/h5/raw.h"

#include <stdlib.h>
#include <string.h>

enum { PREFIX_BYTES = 10, MESSAGE_PREFIX_BYTES = 4 };
enum { ATTRIBUTE_ROOM = 320 }; // which saves most groups a second block
enum { MOST_COMPACT_LINKS = 64 };
static const int64_t NO_ADDRESS = -1;

static void append(struct skeleton *skeleton, struct byte_list *list, const void *data, int64_t bytes) {
    if (list->count + bytes > list->room && !skeleton->error) {
        list->room = 2 * (list->count + bytes);
        uint8_t *longer = realloc(list->data, (size_t)list->room);
        list->data = longer ? longer : list->data;
        skeleton->error = longer ? 0 : ENOMEM;
    }
    if (skeleton->error || bytes == 0)
        return;
    memcpy(list->data + list->count, data, (size_t)bytes);
    list->count += bytes;
}

// Its body is a head and a tail.
static void add_message(struct skeleton *skeleton, struct byte_list *list, enum message_type type,
                        const uint8_t *head, int64_t head_bytes, const void *tail, int64_t tail_bytes) {
    int64_t bytes = head_bytes + tail_bytes;
    append(skeleton, list, (uint8_t[]){(uint8_t)type, (uint8_t)bytes, (uint8_t)(bytes >> 8), 0},
           MESSAGE_PREFIX_BYTES);
    append(skeleton, list, head, head_bytes);
    append(skeleton, list, tail, tail_bytes);
}

// Version 2, with a length of 4 bytes. Returns its place among the headers.
static int64_t begin_header(struct skeleton *skeleton) {
    int64_t start = skeleton->headers.count;
    append(skeleton, &skeleton->headers, (uint8_t[PREFIX_BYTES]){'O', 'H', 'D', 'R', 2, 2}, PREFIX_BYTES);
    return start;
}

static void end_header(struct skeleton *skeleton, int64_t start) {
    if (skeleton->error)
        return;
    uint8_t *header = skeleton->headers.data + start;
    int64_t bytes = skeleton->headers.count - start;
    memcpy(header + PREFIX_BYTES - sizeof(uint32_t), &(uint32_t){(uint32_t)(bytes - PREFIX_BYTES)},
           sizeof(uint32_t));
    append(skeleton, &skeleton->headers, &(uint32_t){format_checksum(header, bytes)}, CHECKSUM_BYTES);
}

struct skeleton skeleton_start(int descriptor) {
    return (struct skeleton){descriptor, .end = SUPERBLOCK_BYTES};
}

// Until the group ends, the link has the header's place in the list as its address.
static void add_link(struct skeleton *skeleton, const char *name, int64_t place) {
    uint8_t head[3 + UINT8_MAX] = {1, 0, (uint8_t)strlen(name)};
    memcpy(head + 3, name, head[2]);
    add_message(skeleton, &skeleton->links, MESSAGE_LINK, head, 3 + head[2], &place, sizeof place);
}

int64_t skeleton_add_dataset(struct skeleton *skeleton, const char *name, hid_t type, int axes,
                             const hsize_t *shape) {
    enum { ALLOCATED_EARLY = 1, FILLED_IF_SET = 2 << 2 };
    const struct format_type *known = format_type_of(type);
    if (!known) {
        skeleton->error = skeleton->error ? skeleton->error : ENOMEM;
        return 0;
    }
    int64_t bytes = known->element_bytes;
    for (int axis = 0; axis < axes; axis++)
        bytes = size_mul(bytes, (int64_t)shape[axis]);
    int64_t offset = round_up(skeleton->end, 8);
    skeleton->end = size_add(offset, bytes);
    struct byte_list *headers = &skeleton->headers;
    int64_t start = begin_header(skeleton);
    add_message(skeleton, headers, MESSAGE_DATASPACE, (uint8_t[]){2, (uint8_t)axes, 0, axes > 0}, 4, shape,
                axes * (int64_t)sizeof *shape);
    add_message(skeleton, headers, MESSAGE_DATATYPE, known->message, known->bytes, NULL, 0);
    add_message(skeleton, headers, MESSAGE_FILL_VALUE, (uint8_t[]){3, ALLOCATED_EARLY | FILLED_IF_SET}, 2,
                NULL, 0);
    add_message(skeleton, headers, MESSAGE_LAYOUT, (uint8_t[]){LAYOUT_VERSION, LAYOUT_CONTIGUOUS}, 2,
                (int64_t[]){bytes > 0 ? offset : NO_ADDRESS, bytes}, 2 * sizeof(int64_t));
    end_header(skeleton, start);
    add_link(skeleton, name, start);
    return offset;
}

static void relocate_links(struct byte_list *links, int64_t base) {
    for (int64_t end = 0; end < links->count;) {
        end += MESSAGE_PREFIX_BYTES + links->data[end + 1] + (links->data[end + 2] << 8);
        int64_t address;
        memcpy(&address, links->data + end - sizeof address, sizeof address);
        address += base;
        memcpy(links->data + end - sizeof address, &address, sizeof address);
    }
}

int64_t skeleton_end_group(struct skeleton *skeleton, bool is_root) {
    struct byte_list *headers = &skeleton->headers;
    int64_t base = skeleton->end;
    if (skeleton->error)
        return 0;
    relocate_links(&skeleton->links, base);
    int64_t start = begin_header(skeleton);
    add_message(skeleton, headers, MESSAGE_LINK_INFO, (uint8_t[2]){0}, 2, (int64_t[]){NO_ADDRESS, NO_ADDRESS},
                2 * sizeof(int64_t));
    add_message(skeleton, headers, MESSAGE_GROUP_INFO, (uint8_t[]){0, 1}, 2,
                (uint16_t[]){MOST_COMPACT_LINKS, MOST_COMPACT_LINKS / 2}, 2 * sizeof(uint16_t));
    append(skeleton, headers, skeleton->links.data, skeleton->links.count);
    if (!is_root) // no link leads to it yet
        add_message(skeleton, headers, MESSAGE_REFERENCE_COUNT, (uint8_t[5]){0}, 5, NULL, 0);
    add_message(skeleton, headers, MESSAGE_NIL, (uint8_t[ATTRIBUTE_ROOM]){0}, ATTRIBUTE_ROOM, NULL, 0);
    end_header(skeleton, start);
    if (!skeleton->error)
        skeleton->error = raw_write(skeleton->descriptor, base, headers->data, headers->count);
    skeleton->end = size_add(base, headers->count);
    skeleton->root = is_root ? base + start : skeleton->root;
    headers->count = skeleton->links.count = 0;
    return base + start;
}

int skeleton_finish(struct skeleton *skeleton) {
    if (!skeleton->root)
        skeleton_end_group(skeleton, true);
    free(skeleton->headers.data);
    free(skeleton->links.data);
    return skeleton->error ? skeleton->error
                           : superblock_write(skeleton->descriptor, skeleton->root, skeleton->end);
}

hid_t skeleton_link_group(hid_t file, int64_t address, const char *path) {
    static hid_t with_parents;
    with_parents = with_parents > 0 ? with_parents : hdf_links_with_parents();
    hid_t group = H5Oopen_by_addr(file, (haddr_t)address);
    if (group < 0 || strcmp(path, "/") == 0 || H5Olink(group, file, path, with_parents, H5P_DEFAULT) >= 0)
        return group;
    H5Oclose(group);
    return H5I_INVALID_HID;
}
