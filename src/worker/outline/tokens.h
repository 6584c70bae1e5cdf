/*
 * The outermost tokens of JavaScript source: whatever stands in brackets is one token. The source
 * need not be valid. Where only a full parser could tell how it reads, the lexer gives up.
 */
#pragma once

#include "base/span.h"

enum token_kind {
    TOKEN_END, /* of the source, or of the brackets being read */
    TOKEN_WORD,
    TOKEN_PROPERTY, /* a word after a dot, and so no keyword */
    TOKEN_LITERAL,  /* a number or a regular expression */
    TOKEN_STRING,
    TOKEN_TEMPLATE,
    TOKEN_GROUP,
    TOKEN_OPERATOR,
};

struct token {
    enum token_kind kind;
    struct span text;
    bool starts_line;
};

/* What the lexer remembers of the tokens so far inside one pair of brackets. */
struct lexer_level {
    struct token recent[3]; /* the latest first */
    bool has_open_angle;
};

struct lexer {
    const char *at, *end; /* `*end` must be a NUL */

    bool gave_up;
    bool needs_full_reader; /* for `f<T>(x)`, which is also two comparisons */

    unsigned depth;
    struct lexer_level level;
};

struct token lexer_next(struct lexer *lexer);

/* Whether it is one of `choices`: words or operators, each with a space on both sides. */
bool token_is(const struct token *token, const char *choices);

static inline bool token_is_group(const struct token *token, char opener)
{
    return token->kind == TOKEN_GROUP && token->text.data[0] == opener;
}
