#include "worker/outline/tokens.h"

#define MAX_DEPTH 200

bool token_is(const struct token *token, const char *choices)
{
    if (token->kind != TOKEN_WORD && token->kind != TOKEN_OPERATOR)
        return false;
    struct span text = token->text;
    for (const char *at = choices; (at = strchr(at + 1, text.data[0]));)
        if (at[-1] == ' ' && strncmp(at, text.data, text.size) == 0 && at[text.size] == ' ')
            return true;
    return false;
}

static void give_up(struct lexer *lexer)
{
    lexer->gave_up = true;
    lexer->at = lexer->end;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static bool is_word_byte(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_' || c == '$' ||
           c == '#' || (c & 0x80);
}

static bool starts_with(const char *at, const char *prefix)
{
    return at[0] == prefix[0] && strncmp(at, prefix, strlen(prefix)) == 0;
}

/* The ranges of UTF-8 that hold Unicode's spaces, which would pass for letters here. */
static bool may_be_wide_space(const char *at)
{
    return starts_with(at, "\xC2\xA0") || starts_with(at, "\xE1\x9A\x80") || at[0] == '\xE2' ||
           starts_with(at, "\xE3\x80\x80") || starts_with(at, "\xEF\xBB\xBF");
}

/* True if it spans lines. */
static bool skip_comment(struct lexer *lexer)
{
    bool is_block = lexer->at[1] == '*', spans_lines = false;
    for (lexer->at += 2; lexer->at < lexer->end; lexer->at++) {
        if (starts_with(lexer->at, "\xE2\x80\xA8") || starts_with(lexer->at, "\xE2\x80\xA9"))
            break;
        if (is_block && starts_with(lexer->at, "*/")) {
            lexer->at += 2;
            return spans_lines;
        }
        spans_lines |= is_line_end(*lexer->at);
        if (spans_lines && !is_block)
            return true;
    }
    if (is_block || lexer->at < lexer->end)
        give_up(lexer);
    return false;
}

/* True if it passed the end of a line. */
static bool skip_blanks(struct lexer *lexer)
{
    for (bool new_line = false;;) {
        char c = *lexer->at;
        if (c == '/' && (lexer->at[1] == '/' || lexer->at[1] == '*')) {
            new_line |= skip_comment(lexer);
        } else if (c == ' ' || (c >= '\t' && c <= '\r')) {
            new_line |= is_line_end(c);
            lexer->at++;
        } else {
            return new_line;
        }
    }
}

static void skip_word(struct lexer *lexer, bool is_number)
{
    while (is_word_byte(*lexer->at) || (is_number && *lexer->at == '.')) {
        if ((*lexer->at & 0x80) && may_be_wide_space(lexer->at))
            give_up(lexer);
        else
            lexer->at++;
    }
}

static void skip_group(struct lexer *lexer, char closer)
{
    struct lexer_level outer = lexer->level;
    lexer->level = (struct lexer_level){0};
    lexer->at++;
    if (++lexer->depth > MAX_DEPTH)
        give_up(lexer);
    while (lexer_next(lexer).kind != TOKEN_END)
        continue;
    if (*lexer->at == closer)
        lexer->at++;
    else
        give_up(lexer);
    lexer->depth--;
    lexer->level = outer;
}

/* A string, a template or a regular expression, up to its flags. */
static void skip_quoted(struct lexer *lexer)
{
    char quote = *lexer->at++;
    bool in_class = false;
    while (lexer->at < lexer->end) {
        char c = *lexer->at++;
        if (c == quote && !in_class)
            return;
        if (c == '\\' && lexer->at < lexer->end)
            lexer->at++;
        else if (quote == '`' && c == '$' && *lexer->at == '{')
            skip_group(lexer, '}');
        else if (quote == '/' && (c == '[' || c == ']'))
            in_class = c == '[';
    }
    give_up(lexer);
}

static bool slash_starts_pattern(struct lexer *lexer, bool starts_line)
{
    const struct token *recent = lexer->level.recent;
    if (token_is(recent, " ++ -- of yield await ") || token_is_group(recent, '{')) {
        lexer->gave_up = true;
        return false;
    }
    if (recent->kind == TOKEN_END || recent->kind == TOKEN_OPERATOR ||
        token_is(recent, " return typeof instanceof in void delete new throw case do else default "
                         "extends "))
        return true;
    if (token_is_group(recent, '(') &&
        (token_is(&recent[1], " if while for with ") || token_is(&recent[2], " for ")))
        return true;
    /* After `let x` or `break`, a new line starts a statement. */
    lexer->gave_up |= starts_line;
    return false;
}

/* Only the operators that matter to an outline are kept whole. */
static void skip_operator(struct lexer *lexer)
{
    const char *at = lexer->at;
    /* An escape in a name, and the comments of HTML. */
    if (*at == '\\' || *at == '\0' || starts_with(at, "<!--") || starts_with(at, "-->"))
        give_up(lexer);
    else if (starts_with(at, "..."))
        lexer->at += 3;
    else if (starts_with(at, "=>") || starts_with(at, "!=") ||
             (at[0] == at[1] && strchr("+-&|", at[0])))
        lexer->at += 2;
    else
        lexer->at++;
}

static enum token_kind skip_token(struct lexer *lexer, bool starts_line)
{
    char c = *lexer->at;
    if (lexer->at == lexer->end || c == ')' || c == ']' || c == '}')
        return TOKEN_END;
    if (is_digit(c) || (c == '.' && is_digit(lexer->at[1]))) {
        skip_word(lexer, true);
        return TOKEN_LITERAL;
    }
    if (is_word_byte(c)) {
        skip_word(lexer, false);
        return token_is(lexer->level.recent, " . ") ? TOKEN_PROPERTY : TOKEN_WORD;
    }
    if (c == '"' || c == '\'' || c == '`') {
        skip_quoted(lexer);
        return c == '`' ? TOKEN_TEMPLATE : TOKEN_STRING;
    }
    if (c == '/' && slash_starts_pattern(lexer, starts_line)) {
        skip_quoted(lexer);
        skip_word(lexer, false);
        return TOKEN_LITERAL;
    }
    if (c == '(' || c == '[' || c == '{') {
        skip_group(lexer, strchr("()[]{}", c)[1]);
        return TOKEN_GROUP;
    }
    skip_operator(lexer);
    return TOKEN_OPERATOR;
}

/* TypeScript reads `<...>` as types only before a parenthesis, a template or a new line. */
static void watch_angles(struct lexer *lexer, const struct token *token)
{
    struct lexer_level *level = &lexer->level;
    if (!level->has_open_angle)
        level->has_open_angle = token->kind == TOKEN_OPERATOR && token->text.data[0] == '<';
    else if (token_is(token, " ; && || ? "))
        level->has_open_angle = false;
    else if (token_is(level->recent, " > "))
        lexer->needs_full_reader |=
            token_is_group(token, '(') || token->kind == TOKEN_TEMPLATE || token->starts_line;
}

struct token lexer_next(struct lexer *lexer)
{
    struct token token = {.starts_line = skip_blanks(lexer)};
    token.text.data = lexer->at;
    token.kind = skip_token(lexer, token.starts_line);
    token.text.size = (size_t)(lexer->at - token.text.data);
    if (lexer->gave_up || (token.kind == TOKEN_END && !lexer->depth && lexer->at < lexer->end)) {
        give_up(lexer);
        token.kind = TOKEN_END;
    }
    watch_angles(lexer, &token);
    struct token *recent = lexer->level.recent;
    recent[2] = recent[1];
    recent[1] = recent[0];
    recent[0] = token;
    return token;
}
