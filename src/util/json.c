#include "util/json.h"

int utf8_sequence_length(const unsigned char *bytes) {
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    int length = bytes[0] >= 0xf8   ? 0
                 : bytes[0] >= 0xf0 ? 4
                 : bytes[0] >= 0xe0 ? 3
                 : bytes[0] >= 0xc0 ? 2
                                    : 0;
    unsigned point = bytes[0] & 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if (bytes[i] >> 6 != 2)
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    return point >= least[length] && point <= 0x10ffff && (point < 0xd800 || point > 0xdfff) ? length : 0;
}

void json_write_text(FILE *stream, const char *text) {
    fputc('"', stream);
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        int length = utf8_sequence_length(next);
        if (utf8_is_wide_control(next))
            fprintf(stream, "\\u%04x", next[1]);
        else if (length > 0)
            fwrite(next, 1, (size_t)length, stream);
        else if (*next < ' ' || *next > '~' || *next == '"' || *next == '\\')
            fprintf(stream, "\\u%04x", *next);
        else
            fputc(*next, stream);
        next += length > 0 ? length : 1;
    }
    fputc('"', stream);
}
