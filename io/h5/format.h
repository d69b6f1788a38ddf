// The few structures of HDF5's file format that quintet handles by itself, as "HDF5 File Format Specification
// Version 2.0" gives them. The library takes 30 to 50 µs to create or open a dataset, which is most of the
// cost of a small job, and cannot add a text to a file in a way that survives a kill.
//
// Numbers are little-endian, and addresses and lengths have 8 bytes.
#pragma once

#include "io/h5/hdf.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they lie in memory");

enum message_type {
    MESSAGE_NIL = 0x00,
    MESSAGE_DATASPACE = 0x01,
    MESSAGE_LINK_INFO = 0x02,
    MESSAGE_DATATYPE = 0x03,
    MESSAGE_FILL_VALUE = 0x05,
    MESSAGE_LINK = 0x06,
    MESSAGE_LAYOUT = 0x08,
    MESSAGE_GROUP_INFO = 0x0A,
    MESSAGE_MODIFICATION_TIME = 0x12,
    MESSAGE_REFERENCE_COUNT = 0x16
};

enum { LAYOUT_VERSION = 3, LAYOUT_CONTIGUOUS = 1, SUPERBLOCK_BYTES = 48, CHECKSUM_BYTES = 4 };
enum { TEXT_REFERENCE_BYTES = 16 }; // an element of a dataset of texts of any length

// Jenkins's lookup3, which follows each newer structure.
uint32_t format_checksum(const uint8_t *data, int64_t bytes);

// A datatype and its message.
struct format_type {
    hid_t id;
    int64_t element_bytes; // in a file
    int64_t bytes;
    uint8_t message[];
};

// It is remembered, and lasts for ever. NULL if HDF5 cannot encode it.
const struct format_type *format_type_of(hid_t type);

// A remembered type whose message starts these bytes, or NULL. Those of plain numbers always are.
const struct format_type *format_type_from(const uint8_t *message, int64_t bytes);

// These two return 0, or an error's number.
int superblock_write(int descriptor, int64_t root, int64_t end);

// Makes the file's bytes up to `end` part of it, in one small write. They must be on the disk already.
int superblock_extend(int descriptor, int64_t end);

// Whether the file starts with a superblock that has addresses and lengths of 8 bytes.
bool superblock_is_usual(int descriptor);
