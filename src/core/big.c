#include "core/big.h"

#include "core/kernels/integers.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(GMP_NUMB_BITS == WORD_BITS, "GMP's limbs are our words");

// A number's two top bits are equal. A mark's top byte says what is wrong, and the others quote the text.
enum { MARK_MALFORMED = 0x80, MARK_TOO_LONG, MARK_NO_MEMORY };
enum { QUOTED_BYTES = 7, MARK_SHIFT = 8 * QUOTED_BYTES };
enum { SHORT_DIGITS = 512, WORD_DIGITS = 19 };

enum dtype words_for_bits(int64_t bits) {
    return (enum dtype)(DTYPE_WORDS + 8 * ceil_div(bits + 3, WORD_BITS));
}

enum dtype text_for_bits(int64_t bits) {
    return (enum dtype)(DTYPE_TEXT + round_up(bits / 4 + 1 + (int64_t)sizeof "-0x", 8));
}

struct digits {
    const char *start, *end; // without leading zeros, unless that leaves nothing
    int base;
    bool is_negative;
};

static bool is_space(char letter) {
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

static struct digits digits_of(const char *text, int64_t length) {
    struct digits d = {text, text + strnlen(text, (size_t)length), 10};
    while (d.start < d.end && is_space(*d.start))
        d.start++;
    while (d.start < d.end && is_space(d.end[-1]))
        d.end--;
    if (d.start < d.end && (*d.start == '-' || *d.start == '+'))
        d.is_negative = *d.start++ == '-';
    if (d.end - d.start >= 2 && d.start[0] == '0' && (d.start[1] | ' ') == 'x') {
        d.start += 2;
        d.base = 16;
    }
    while (d.end - d.start > 1 && *d.start == '0')
        d.start++;
    return d;
}

static int64_t bits_of(struct digits d) {
    return d.base == 16 ? 4 * (d.end - d.start) : ceil_div(3322 * (d.end - d.start), 1000);
}

int64_t big_text_bits(const char *text, int64_t length) {
    return bits_of(digits_of(text, length));
}

// Or 16. A branch on random digits would take most of the time.
static inline unsigned digit_value(char letter) {
    unsigned char decimal = (unsigned char)(letter - '0');
    unsigned char hexadecimal = (unsigned char)((letter | ' ') - 'a');
    return 16U - (decimal < 10) * (16U - decimal) - (hexadecimal < 6) * (6U - hexadecimal);
}

static const char *first_non_digit(struct digits d) {
    while (d.start < d.end && digit_value(*d.start) < (unsigned)d.base)
        d.start++;
    return d.start;
}

static uint64_t word_of(const char *start, const char *end, unsigned base) {
    uint64_t word = 0;
    for (; start < end; start++)
        word = word * base + digit_value(*start);
    return word;
}

// `words` are zeros, and enough. False for want of memory.
static bool convert(uint64_t *words, struct digits d) {
    int64_t count = d.end - d.start;
    if (d.base == 16) {
        for (int64_t left = count; left > 0; left -= 16)
            *words++ = word_of(d.start + max_size(left - 16, 0), d.start + left, 16);
        return true;
    }
    if (count <= WORD_DIGITS) {
        *words = word_of(d.start, d.end, 10);
        return true;
    }
    uint64_t stack[SHORT_DIGITS / 4];
    int64_t limbs = count / WORD_DIGITS + 2; // GMP wants one to spare
    uint64_t *scratch = count <= SHORT_DIGITS ? stack : malloc((size_t)(8 * limbs + count));
    if (!scratch)
        return false;
    unsigned char *values = (unsigned char *)(scratch + limbs);
    for (int64_t i = 0; i < count; i++)
        values[i] = (unsigned char)(d.start[i] - '0');
    memcpy(words, scratch, 8 * (size_t)mpn_set_str(scratch, values, (size_t)count, 10));
    if (scratch != stack)
        free(scratch);
    return true;
}

static uint64_t mark_of(uint64_t reason, const char *start, const char *end) {
    uint64_t mark = reason << MARK_SHIFT;
    for (int i = 0; i < QUOTED_BYTES && start + i < end; i++)
        mark |= (uint64_t)(unsigned char)start[i] << 8 * i;
    return mark;
}

void big_parse(void *element, enum dtype type, const char *text, int64_t length) {
    uint64_t *words = element;
    int64_t count = dtype_words(type);
    struct digits d = digits_of(text, length);
    const char *fault = first_non_digit(d);
    memset(words, 0, (size_t)dtype_size(type));
    if (fault < d.end || d.start == d.end)
        words[count - 1] = mark_of(MARK_MALFORMED, fault, d.end);
    else if (words_for_bits(min_size(bits_of(d), MOST_BIG_BITS + WORD_BITS)) > type)
        words[count - 1] = mark_of(MARK_TOO_LONG, d.start, d.end);
    else if (!convert(words, d))
        words[count - 1] = mark_of(MARK_NO_MEMORY, d.start, d.end);
    else if (d.is_negative)
        mpn_neg(words, words, count);
}

bool big_is_marked(const void *element, enum dtype type) {
    return ((const uint64_t *)element)[dtype_words(type) - 1] >> 62 == 2;
}

struct strbuf big_explain_mark(const void *element, enum dtype type) {
    uint64_t mark = ((const uint64_t *)element)[dtype_words(type) - 1];
    char quoted[QUOTED_BYTES + 1] = "";
    for (int i = 0; i < QUOTED_BYTES; i++) {
        unsigned char letter = (unsigned char)(mark >> 8 * i);
        quoted[i] = (char)(letter == 0 || (letter >= ' ' && letter <= '~') ? letter : '?');
    }
    if (mark >> MARK_SHIFT != MARK_MALFORMED)
        return strbuf_format("the number that starts with %s %s", quoted,
                             mark >> MARK_SHIFT == MARK_TOO_LONG
                                 ? "is longer than any was when the job was prepared"
                                 : "cannot be read, for want of memory");
    return strbuf_format("the text has %s; an integer is needed, such as -123 or 0x7b",
                         quoted[0] ? strbuf_format("\"%s\" where a digit must stand", quoted).text
                                   : "no digits");
}

void big_load(mpz_t to, const void *data, enum dtype type, int64_t index) {
    int64_t count = dtype_words(type);
    uint64_t *limbs = mpz_limbs_write(to, count);
    for (int64_t w = 0; w < count; w++)
        limbs[w] = load_word(data, type, index, w);
    bool is_negative = (int64_t)limbs[count - 1] < 0;
    if (is_negative)
        mpn_neg(limbs, limbs, count);
    mpz_limbs_finish(to, is_negative ? -count : count);
}

bool big_format(char *element, enum dtype type, const mpz_t number) {
    const uint64_t zero = 0;
    struct spelling spelling = {mpz_sgn(number) < 0, (int64_t)mpz_sizeinbase(number, 16)};
    int64_t length = spelling_length(spelling);
    if (length >= dtype_size(type))
        return false;
    const uint64_t *limbs = mpz_sgn(number) ? mpz_limbs_read(number) : &zero;
    for (int64_t i = 0; i < length; i++)
        element[i] = spelled_letter(spelling, limbs, i);
    memset(element + length, 0, (size_t)(dtype_size(type) - length));
    return true;
}

bool big_read_formatted(mpz_t to, const char *element, enum dtype type) {
    int64_t length = (int64_t)strnlen(element, (size_t)dtype_size(type));
    bool is_negative = element[0] == '-';
    struct digits d = {element + is_negative + 2, element + length, 16};
    if (length < is_negative + 3 || memcmp(element + is_negative, "0x", 2) != 0 ||
        (*d.start == '0' && length > 3) || first_non_digit(d) < d.end)
        return false;
    int64_t count = ceil_div(d.end - d.start, 16);
    convert(mpz_limbs_write(to, count), d);
    mpz_limbs_finish(to, is_negative ? -count : count);
    return true;
}

char *big_decimal(const char *element, enum dtype type) {
    mpz_t number;
    mpz_init(number);
    char *text = big_read_formatted(number, element, type) ? malloc(mpz_sizeinbase(number, 10) + 2) : NULL;
    if (text)
        mpz_get_str(text, 10, number);
    mpz_clear(number);
    return text;
}
