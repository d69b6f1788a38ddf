#include "io/text/slice.h"

#include <string.h>
#include <strings.h>

struct slice slice_of(const char *string) {
    return (struct slice){string, string + strlen(string)};
}

struct slice slice_trim(struct slice slice) {
    while (slice.start < slice.end && is_blank(*slice.start))
        slice.start++;
    while (slice.start < slice.end && is_blank(slice.end[-1]))
        slice.end--;
    return slice;
}

bool slice_has(struct slice slice, char letter) {
    return slice.start < slice.end && memchr(slice.start, letter, (size_t)slice_length(slice));
}

bool slice_is_digits(struct slice slice) {
    const char *at = slice.start;
    while (at < slice.end && is_digit(*at))
        at++;
    return at == slice.end && at > slice.start;
}

bool slice_equals(struct slice slice, struct slice other) {
    int64_t length = slice_length(slice);
    return length == slice_length(other) &&
           (length == 0 || strncasecmp(slice.start, other.start, (size_t)length) == 0);
}

bool slice_is_among(struct slice slice, const char *list) {
    for (struct slice rest = slice_of(list); rest.start < rest.end;)
        if (slice_equals(slice, slice_take_word(&rest)))
            return true;
    return false;
}

struct slice slice_take_word(struct slice *rest) {
    while (rest->start < rest->end && is_blank(*rest->start))
        rest->start++;
    const char *start = rest->start;
    while (rest->start < rest->end && !is_blank(*rest->start))
        rest->start++;
    return (struct slice){start, rest->start};
}

int64_t slice_split(struct slice line, struct slice *words, int most) {
    int64_t count = 0;
    for (struct slice word = slice_take_word(&line); word.start < word.end; word = slice_take_word(&line)) {
        if (count < most)
            words[count] = word;
        count++;
    }
    return count;
}

struct strbuf slice_quote(struct slice slice) {
    enum { LONGEST = 48 };
    struct strbuf quote = {"\""};
    for (int64_t i = 0; i < slice_length(slice) && i < LONGEST; i++) {
        unsigned char letter = (unsigned char)(is_blank(slice.start[i]) ? ' ' : slice.start[i]);
        strbuf_append(&quote, letter >= ' ' && letter <= '~' ? "%c" : "\\x%02X", letter);
    }
    strbuf_append(&quote, "%s\"", slice_length(slice) > LONGEST ? "..." : "");
    return quote;
}
