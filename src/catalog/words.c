#include "catalog/words.h"

#include <libstemmer.h>
#include <unicase.h>
#include <unictype.h>
#include <uninorm.h>

#include "base/texts.h"
#include "base/utf8.h"

#define MAX_WORD_BYTES 48
#define PREFIX_BYTES 4
#define MEMO_SIZE 1024

static const char stop_words[] =
    "a about am an and any are as at be been by can could do does for from had has have how i if "
    "in into is it its me my need of on or our please should so some that the their them then "
    "there these they this those to us want was we were what when where which who whom whose why "
    "will with would you your";

enum letter_kind {
    LETTER_NONE,
    LETTER_LOWER,
    LETTER_UPPER,
    LETTER_DIGIT,
    LETTER_UNSPACED, /* of a script with no spaces between words, so pairs of letters serve as words
                      */
};

struct letter {
    uint32_t folded;
    enum letter_kind kind;
    size_t size;
};

struct tokenizer {
    struct sb_stemmer *stemmer;
    struct buf spelling;
    /* Stemming is the slow part, and a catalog uses the same words over and over. */
    struct {
        uint64_t spelling;
        struct word word;
    } memo[MEMO_SIZE];
};

struct tokenizer *tokenizer_new(void)
{
    struct tokenizer *tokenizer = calloc(1, sizeof *tokenizer);
    /* The buffer has room for the longest word, so splitting cannot fail. */
    if (tokenizer && buf_reserve(&tokenizer->spelling, MAX_WORD_BYTES + sizeof(uint32_t)) &&
        (tokenizer->stemmer = sb_stemmer_new("english", "UTF_8")))
        return tokenizer;
    tokenizer_free(tokenizer);
    return NULL;
}

void tokenizer_free(struct tokenizer *tokenizer)
{
    if (!tokenizer)
        return;
    sb_stemmer_delete(tokenizer->stemmer);
    buf_free(&tokenizer->spelling);
    free(tokenizer);
}

static struct letter read_wide_letter(struct span text)
{
    uint32_t letter, parts[UC_DECOMPOSITION_MAX_LENGTH];
    size_t size = utf8_decode(text, &letter);
    if (size == 0 || !uc_is_property_id_continue(letter))
        return (struct letter){0, LETTER_NONE, size ? size : 1};
    bool is_thai = letter >= 0x0E00 && letter <= 0x0E7F;
    if (is_thai || (letter >= 0x2E80 && letter <= 0xD7AF) || uc_is_property_ideographic(letter))
        return (struct letter){letter, LETTER_UNSPACED, size};
    while (uc_canonical_decomposition(letter, parts) > 0)
        letter = parts[0];
    return (struct letter){uc_tolower(letter), uc_is_upper(letter) ? LETTER_UPPER : LETTER_LOWER,
                           size};
}

/* The first letter of `text`, in lower case and without its accents. */
static struct letter read_letter(struct span text)
{
    uint32_t byte = text.size ? (unsigned char)text.data[0] : 0;
    if (byte >= 'a' && byte <= 'z')
        return (struct letter){byte, LETTER_LOWER, 1};
    if (byte >= 'A' && byte <= 'Z')
        return (struct letter){byte - 'A' + 'a', LETTER_UPPER, 1};
    if (byte >= '0' && byte <= '9')
        return (struct letter){byte, LETTER_DIGIT, 1};
    return byte < 0x80 ? (struct letter){0, LETTER_NONE, 1} : read_wide_letter(text);
}

/* Whether `rest` starts with the s of "URLs". */
static bool is_plural_suffix(struct span rest)
{
    return span_starts_with(rest, SPAN("s")) &&
           read_letter(span_after(rest, 1)).kind != LETTER_LOWER;
}

/* Whether `next`, which `after` follows, belongs to the same word as a letter of kind `last`. */
static bool continues(enum letter_kind last, struct letter next, struct span after)
{
    if (last == LETTER_UNSPACED || next.kind == LETTER_UNSPACED || next.kind == LETTER_NONE)
        return false;
    if (next.kind != LETTER_UPPER)
        return true;
    /* The S of "HTTPServer" starts a word. */
    return last != LETTER_LOWER &&
           (read_letter(after).kind != LETTER_LOWER || is_plural_suffix(after));
}

/* Takes the word that starts `rest`, if one does, and else one character. */
static void take_spelling(struct span *rest, struct buf *spelling)
{
    struct letter letter = read_letter(*rest);
    *rest = span_after(*rest, letter.size);
    for (size_t capitals = 0; letter.kind != LETTER_NONE;) {
        if (spelling->size < MAX_WORD_BYTES)
            utf8_append(spelling, letter.folded);
        capitals = letter.kind == LETTER_UPPER ? capitals + 1 : 0;
        if ((capitals > 1 && is_plural_suffix(*rest)) ||
            (span_starts_with(*rest, SPAN("'")) && is_plural_suffix(span_after(*rest, 1)))) {
            *rest = span_after(*rest, rest->data[0] == 's' ? 1 : 2);
            return;
        }
        struct letter next = read_letter(*rest);
        if (!continues(letter.kind, next, span_after(*rest, next.size)))
            return;
        letter = next;
        *rest = span_after(*rest, next.size);
    }
}

static struct word word_of(struct tokenizer *tokenizer, struct span spelling)
{
    const sb_symbol *stemmed =
        sb_stemmer_stem(tokenizer->stemmer, (const sb_symbol *)spelling.data, (int)spelling.size);
    struct span stem = spelling;
    if (stemmed)
        stem = (struct span){(const char *)stemmed, (size_t)sb_stemmer_length(tokenizer->stemmer)};
    bool is_long = spelling.size >= PREFIX_BYTES;
    return (struct word){
        .stem = span_hash(stem) | 1,
        .prefix = is_long ? ~span_hash((struct span){spelling.data, PREFIX_BYTES}) | 1 : 0,
        .is_stop_word = is_one_of(spelling, stop_words),
    };
}

size_t tokenizer_split(struct tokenizer *tokenizer, struct span text, struct word *words,
                       size_t capacity)
{
    size_t count = 0;
    while (text.size && count < capacity) {
        buf_truncate(&tokenizer->spelling, 0);
        take_spelling(&text, &tokenizer->spelling);
        if (tokenizer->spelling.size == 0)
            continue;
        uint64_t hash = span_hash(buf_span(&tokenizer->spelling));
        size_t slot = (hash >> 24) % MEMO_SIZE;
        if (tokenizer->memo[slot].spelling != hash) {
            tokenizer->memo[slot].spelling = hash;
            tokenizer->memo[slot].word = word_of(tokenizer, buf_span(&tokenizer->spelling));
        }
        words[count++] = tokenizer->memo[slot].word;
    }
    return count;
}
