#include "io/text/file.h"

#include "util/json.h"
#include "util/sizes.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { STRETCH = 1 << 16 };

static bool make_room(struct file_bytes *file, int64_t more) {
    return text_reserve(&(struct text){.path = file->path}, &file->bytes, &file->room,
                        size_add(file->size + 1, more), 1);
}

// Takes in the bytes that were put at the end, and says whether none is null.
static bool grow(struct file_bytes *file, int64_t count) {
    file->size += count;
    file->bytes[file->size] = '\0';
    return !memchr(file->bytes + file->size - count, 0, (size_t)count);
}

static bool starts_gzip(const char *start, const char *end) {
    return end - start >= 2 && memcmp(start, "\x1F\x8B", 2) == 0;
}

static bool read_to_end(struct file_bytes *file, FILE *stream, bool may_have_nulls) {
    for (bool goes_on = true; goes_on && !feof(stream);) {
        if (!make_room(file, STRETCH))
            return false;
        bool is_text = grow(file, (int64_t)fread(file->bytes + file->size, 1, STRETCH, stream));
        if (ferror(stream))
            return report_error("%s: cannot be read: %s", file->path, strerror(errno));
        file->is_gzip = starts_gzip(file->bytes, file->bytes + file->size);
        goes_on = is_text || may_have_nulls || file->is_gzip;
    }
    return true;
}

// Not by gzread, which drops whatever follows the last member.
static bool unpack(struct file_bytes *file, z_stream *stream, struct slice rest, bool may_have_nulls) {
    for (int state = Z_OK; state == Z_OK || starts_gzip(rest.start, rest.end);) {
        if (state == Z_STREAM_END)
            inflateReset(stream);
        if (!make_room(file, STRETCH))
            return false;
        stream->next_in = (Bytef *)rest.start;
        stream->avail_in = (uInt)min_size(slice_length(rest), MIB);
        stream->next_out = (Bytef *)file->bytes + file->size;
        stream->avail_out = STRETCH;
        state = inflate(stream, Z_NO_FLUSH);
        rest.start = (const char *)stream->next_in;
        if (state != Z_OK && state != Z_STREAM_END)
            return report_error("%s: its gzip data is %s; fetch or pack the file again", file->path,
                                state == Z_BUF_ERROR ? "cut short" : "damaged");
        if (!grow(file, STRETCH - stream->avail_out) && !may_have_nulls)
            return true;
    }
    while (rest.start < rest.end && (!*rest.start || strchr(" \t\r\n", *rest.start))) // padding
        rest.start++;
    return rest.start == rest.end ||
           report_error(
               "%s: its gzip data is followed by %s that are not packed, %s; unpack it with zcat -f, "
               "and keep them or remove them",
               file->path, strbuf_count(slice_length(rest), "byte").text, slice_quote(rest).text);
}

bool file_load(struct file_bytes *file, const char *path, bool may_have_nulls) {
    *file = (struct file_bytes){path};
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return report_error("%s: cannot be read: %s", path, strerror(errno));
    bool is_read = read_to_end(file, stream, may_have_nulls);
    fclose(stream);
    if (!is_read || !file->is_gzip)
        return is_read;
    struct file_bytes packed = *file;
    *file = (struct file_bytes){path, .is_gzip = true};
    z_stream inflater = {0};
    is_read = inflateInit2(&inflater, MAX_WBITS + 16) == Z_OK // 16 asks for gzip's wrapper
                  ? unpack(file, &inflater, (struct slice){packed.bytes, packed.bytes + packed.size},
                           may_have_nulls)
                  : report_error("%s: there is not enough memory to unpack it", path);
    inflateEnd(&inflater);
    free(packed.bytes);
    return is_read;
}

bool encoding_is_known(const char *encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    return (intptr_t)converter != -1 && iconv_close(converter) == 0;
}

bool file_decode(struct file_bytes *file, const char *encoding) {
    enum { MOST_GROWTH = 3 };
    struct file_bytes decoded = {file->path, .is_gzip = file->is_gzip};
    if (!make_room(&decoded, size_mul(file->size, MOST_GROWTH)))
        return false;
    char *from = file->bytes;
    char *to = decoded.bytes;
    size_t unread = (size_t)file->size;
    size_t room = (size_t)decoded.room - 1;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter != -1) {
        iconv(converter, &from, &unread, &to, &room);
        iconv(converter, NULL, NULL, &to, &room); // a letter that was held back in case an accent follows
        iconv_close(converter);
    }
    int64_t offset = from - file->bytes;
    grow(&decoded, to - decoded.bytes);
    free(file->bytes);
    *file = decoded;
    return unread == 0 || report_error("%s: is not %s from byte %" PRId64 " on; give another --encoding",
                                       file->path, encoding, offset + 1);
}

bool file_is_utf8(const struct file_bytes *file) {
    const unsigned char *bytes = (const unsigned char *)file->bytes;
    int length = 1;
    for (int64_t at = 0; length > 0 && at < file->size; at += length)
        length = bytes[at] < 0x80 ? 1 : utf8_sequence_length(bytes + at);
    return length > 0;
}
