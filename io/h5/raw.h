// Whole reads and writes at an offset. Each returns 0, or the error's number.
#pragma once

#include "util/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

// A write of this size starts on the disk at once, so that a later sync has less to wait for.
#define RAW_EAGER_BYTES (256 * KIB)

static inline int raw_read(int descriptor, int64_t offset, void *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
        ssize_t count = pread(descriptor, (char *)data + done, (size_t)(bytes - done), offset + done);
        if (count == 0 || (count < 0 && errno != EINTR))
            return count == 0 ? ENODATA : errno;
        done += max_size(count, 0);
    }
    return 0;
}

static inline int raw_write(int descriptor, int64_t offset, const void *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
        ssize_t count = pwrite(descriptor, (const char *)data + done, (size_t)(bytes - done), offset + done);
        if (count < 0 && errno != EINTR)
            return errno;
        done += max_size(count, 0);
    }
    if (bytes >= RAW_EAGER_BYTES)
        sync_file_range(descriptor, offset, bytes, SYNC_FILE_RANGE_WRITE);
    return 0;
}

// Where the file system cannot reserve space, it does nothing. posix_fallocate would write to every block.
static inline int raw_reserve(int descriptor, int64_t offset, int64_t bytes) {
    int error = bytes > 0 ? EINTR : 0;
    while (error == EINTR)
        error = fallocate(descriptor, 0, offset, bytes) == 0 ? 0 : errno;
    return error == EOPNOTSUPP || error == ENOSYS ? 0 : error;
}
