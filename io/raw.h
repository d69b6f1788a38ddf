// Whole reads and writes at an offset. Each returns 0, or the error's number.
#pragma once

#include "base/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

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
    if (bytes >= 256 * KIB) // start on the disk now, so that a later sync has less to wait for
        sync_file_range(descriptor, offset, bytes, SYNC_FILE_RANGE_WRITE);
    return 0;
}

static inline int raw_reserve(int descriptor, int64_t offset, int64_t bytes) {
    int error = bytes > 0 ? EINTR : 0;
    while (error == EINTR)
        error = posix_fallocate(descriptor, offset, bytes);
    return error;
}
