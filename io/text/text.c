#include "io/text/text.h"

#include "util/host_memory.h"
#include "util/sizes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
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

enum { MESSAGE_BYTES = 1024 };

bool text_error(const struct text *text, const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    return text->line ? report_error("%s:%" PRId64 ": %s", text->path, text->line, message)
                      : report_error("%s: %s", text->path, message);
}

bool text_reserve(const struct text *text, void *array_address, int64_t *room, int64_t count, int64_t size) {
    if (count <= *room)
        return true;
    // The text, its numbers, their places and the sorting of those may all be in memory at once.
    static int64_t memory; // before any of them
    if (memory == 0)
        memory = host_memory_alone();
    int64_t most = memory / 4 / size;
    int64_t longer = min_size(max_size(count, size_add(*room, *room)), most);
    void *array;
    memcpy(&array, array_address, sizeof array);
    array = longer >= count ? realloc(array, (size_t)(longer * size)) : NULL;
    if (!array) {
        text_error(text, "is too large to import on this machine: no memory for a list of %s",
                   strbuf_bytes(size_mul(count, size)).text);
        return false;
    }
    memcpy(array_address, &array, sizeof array);
    *room = longer;
    return true;
}

bool text_start(struct text *text, const char *path, const char *bytes, int64_t size) {
    static const char mark[] = "\xEF\xBB\xBF";
    *text = (struct text){path, {bytes, bytes + size}};
    if (size >= 3 && memcmp(bytes, mark, 3) == 0)
        text->rest.start += 3;
    if (slice_length(text->rest) == 0)
        return text_error(text, "is empty");
    return !slice_has(text->rest, '\0') ||
           text_error(text, "is binary, or text with null characters; if it is UTF-16, as Excel's Unicode "
                            "text and PowerShell's output are, give --encoding utf-16");
}

// The quote that closes the cell which the one at `open` starts; or `open`, if it starts none.
static const char *closing_quote(struct slice rest, const char *open) {
    static const char edges[] = ",; \t\r\n";
    bool is_ditto = open + 1 == rest.end || strchr(",;\t", open[1]);
    if (is_ditto || (open > rest.start && !strchr(edges, open[-1])))
        return open;
    for (const char *at = open + 1; (at = memchr(at, '"', (size_t)(rest.end - at))); at += 2)
        if (at + 1 == rest.end || at[1] != '"')
            return at + 1 == rest.end || strchr(edges, at[1]) ? at : open;
    return open;
}

bool text_next_raw_line(struct text *text, struct slice *line) {
    const char *at = text->rest.start;
    const char *end = text->rest.end;
    if (at == end)
        return false;
    bool may_quote = *at != '#' && *at != '%';
    for (; at < end && *at != '\n' && *at != '\r'; at++)
        for (const char *close = *at == '"' && may_quote ? closing_quote(text->rest, at) : at; at < close;
             at++)
            text->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
    *line = (struct slice){text->rest.start, at};
    while (line->end > line->start && line->end[-1] == ' ')
        line->end--;
    at += at < end && *at == '\r';
    at += at < end && *at == '\n';
    text->rest.start = at;
    text->line++;
    return true;
}

// A spreadsheet's error values look like comments, but stand where a number should.
bool slice_is_comment(struct slice line) {
    line = slice_trim(line);
    if (slice_length(line) == 0 || *line.start != '#')
        return slice_length(line) > 0 && *line.start == '%';
    struct slice cell = {line.start, line.start};
    while (cell.end < line.end && !strchr(",; \t", *cell.end))
        cell.end++;
    return !slice_is_among(cell, "#N/A #DIV/0! #VALUE! #REF! #NUM! #NAME? #NULL!");
}

bool text_next_line(struct text *text, struct slice *line) {
    while (text_next_raw_line(text, line)) {
        struct slice trimmed = slice_trim(*line);
        if (slice_length(trimmed) > 0 && !slice_is_comment(trimmed))
            return true;
    }
    return false;
}

bool text_refuse_line(const struct text *text, struct slice line, const char *form) {
    return text_error(text, "found %s; a line \"%s\" is needed", slice_quote(slice_trim(line)).text, form);
}

bool text_split(const struct text *text, struct slice line, const char *form, struct slice *words) {
    int count = (int)slice_split(slice_of(form), NULL, 0);
    return slice_split(line, words, count) == count || text_refuse_line(text, line, form);
}

bool text_need_line(struct text *text, const char *form, struct slice *line) {
    return text_next_line(text, line) ||
           text_error(text, "the file ends where a line \"%s\" is needed; it may be cut short", form);
}

bool text_next_words(struct text *text, const char *form, struct slice *words) {
    struct slice line;
    return text_need_line(text, form, &line) && text_split(text, line, form, words);
}

bool text_expect_end(struct text *text, const char *last_part) {
    struct slice line;
    return !text_next_line(text, &line) ||
           text_error(text, "%s follows %s, where the file should end", slice_quote(line).text, last_part);
}
