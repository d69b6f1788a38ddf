#include "io/text/span.h"

#include <string.h>
#include <strings.h>

struct span span_of(const char *string) {
    return (struct span){string, string + strlen(string)};
}

struct span span_trim(struct span span) {
    while (span.start < span.end && is_blank(*span.start))
        span.start++;
    while (span.start < span.end && is_blank(span.end[-1]))
        span.end--;
    return span;
}

bool span_has(struct span span, char letter) {
    return span.start < span.end && memchr(span.start, letter, (size_t)span_length(span));
}

bool span_is_digits(struct span span) {
    const char *at = span.start;
    while (at < span.end && is_digit(*at))
        at++;
    return at == span.end && at > span.start;
}

bool span_equals(struct span span, struct span other) {
    int64_t length = span_length(span);
    return length == span_length(other) &&
           (length == 0 || strncasecmp(span.start, other.start, (size_t)length) == 0);
}

bool span_is_among(struct span span, const char *list) {
    for (struct span rest = span_of(list); rest.start < rest.end;)
        if (span_equals(span, span_take_word(&rest)))
            return true;
    return false;
}

struct span span_take_word(struct span *rest) {
    while (rest->start < rest->end && is_blank(*rest->start))
        rest->start++;
    const char *start = rest->start;
    while (rest->start < rest->end && !is_blank(*rest->start))
        rest->start++;
    return (struct span){start, rest->start};
}

int64_t span_split(struct span line, struct span *words, int most) {
    int64_t count = 0;
    for (struct span word = span_take_word(&line); word.start < word.end; word = span_take_word(&line)) {
        if (count < most)
            words[count] = word;
        count++;
    }
    return count;
}

struct phrase span_quote(struct span span) {
    enum { LONGEST = 48 };
    struct phrase quote = {"\""};
    for (int64_t i = 0; i < span_length(span) && i < LONGEST; i++) {
        unsigned char letter = (unsigned char)(is_blank(span.start[i]) ? ' ' : span.start[i]);
        phrase_append(&quote, letter >= ' ' && letter <= '~' ? "%c" : "\\x%02X", letter);
    }
    phrase_append(&quote, "%s\"", span_length(span) > LONGEST ? "..." : "");
    return quote;
}
