#include "worker/outline/outline.h"

#include "base/attributes.h"
#include "base/list.h"
#include "worker/outline/tokens.h"

#define MAX_NESTING 200

struct parser {
    struct lexer lexer;
    struct token taken, next[3];
    unsigned nesting;
    part_handler *on_part;
    void *owner;
};

static enum part_kind parse_statement(struct parser *parser);

static void take(struct parser *parser)
{
    parser->taken = parser->next[0];
    parser->next[0] = parser->next[1];
    parser->next[1] = parser->next[2];
    parser->next[2] = lexer_next(&parser->lexer);
}

static bool take_if(struct parser *parser, const char *choices)
{
    bool found = token_is(parser->next, choices);
    if (found)
        take(parser);
    return found;
}

static bool at_end(const struct parser *parser)
{
    return parser->next->kind == TOKEN_END;
}

static void take_through_braces(struct parser *parser)
{
    do
        take(parser);
    while (!at_end(parser) && !token_is_group(&parser->taken, '{'));
}

/* Whether a semicolon is implied at the line break before the next token. */
static bool line_break_ends_statement(const struct parser *parser, bool after_arrow_body)
{
    const struct token *last = &parser->taken, *next = parser->next;
    if (after_arrow_body)
        return !token_is(next, " , : ; ");
    if (token_is(last, " return break continue "))
        return true;
    bool after_postfix = token_is(last, " ++ -- ");
    if ((last->kind == TOKEN_OPERATOR && !after_postfix) ||
        token_is(last, " await const delete in instanceof let new typeof var void "))
        return false;
    if (next->kind == TOKEN_OPERATOR)
        return token_is(next, " ++ -- ! ~ ");
    if (next->kind == TOKEN_TEMPLATE || token_is_group(next, '(') || token_is_group(next, '['))
        return after_postfix;
    return !token_is(next, " in instanceof ");
}

/* Takes a statement that a semicolon ends, written or implied. Gives its number of tokens. */
static size_t take_simple_statement(struct parser *parser)
{
    bool awaits_body = false;
    for (size_t count = 1;; count++) {
        bool is_body = token_is_group(parser->next, '{');
        bool is_arrow_body = is_body && token_is(&parser->taken, " => ");
        awaits_body = !is_body && (awaits_body || token_is(parser->next, " function class "));
        take(parser);
        if (at_end(parser) || take_if(parser, " ; "))
            return count;
        if (parser->next->starts_line && !awaits_body &&
            line_break_ends_statement(parser, is_arrow_body))
            return count;
    }
}

static enum part_kind parse_expression(struct parser *parser)
{
    const struct token *next = parser->next;
    bool is_arrow =
        token_is(&next[1], " => ") || (token_is(next, " async ") && token_is(&next[2], " => "));
    bool has_parentheses = token_is_group(next, '(');
    size_t count = take_simple_statement(parser);
    return is_arrow || (has_parentheses && count == 1) ? PART_FUNCTION_EXPRESSION : PART_EXPRESSION;
}

static void parse_nested_statement(struct parser *parser)
{
    if (++parser->nesting > MAX_NESTING)
        parser->lexer.gave_up = true;
    else
        parse_statement(parser);
    parser->nesting--;
}

/* False if the next statement is not one that holds others. */
static bool parse_compound(struct parser *parser)
{
    if (token_is(parser->next, " if ")) {
        take(parser);
        take(parser);
        parse_nested_statement(parser);
        if (take_if(parser, " else "))
            parse_nested_statement(parser);
    } else if (take_if(parser, " for while with switch ")) {
        take_if(parser, " await ");
        take(parser);
        parse_nested_statement(parser);
    } else if (take_if(parser, " do ")) {
        parse_nested_statement(parser);
        take(parser);
        take(parser);
        take_if(parser, " ; ");
    } else if (take_if(parser, " try ")) {
        do
            take_through_braces(parser);
        while (token_is(parser->next, " catch finally "));
    } else if (token_is(parser->next, " class ")) {
        take_through_braces(parser);
    } else if (parser->next->kind == TOKEN_WORD && token_is(&parser->next[1], " : ")) {
        take(parser);
        take(parser);
        parse_nested_statement(parser);
    } else {
        return false;
    }
    return true;
}

/* `using name` or `await using name`. Otherwise `using` is an ordinary name. */
static bool starts_using(const struct token *next)
{
    next += token_is(next, " await ");
    return token_is(next, " using ") && next[1].kind == TOKEN_WORD && !next[1].starts_line &&
           !token_is(&next[1], " in instanceof ");
}

static enum part_kind parse_statement(struct parser *parser)
{
    const struct token *next = parser->next;
    if (token_is_group(next, '{')) {
        take(parser);
        return PART_BLOCK;
    }
    if (token_is(next, " function ") ||
        (token_is(next, " async ") && token_is(&next[1], " function ") && !next[1].starts_line)) {
        take_through_braces(parser);
        return PART_FUNCTION_DECLARATION;
    }
    if (token_is(next, " const let var return throw break continue debugger ") ||
        starts_using(next))
        take_simple_statement(parser);
    else if (!take_if(parser, " ; ") && !parse_compound(parser))
        return parse_expression(parser);
    return PART_STATEMENT;
}

static void take_through_specifier(struct parser *parser)
{
    while (!at_end(parser) && parser->taken.kind != TOKEN_STRING)
        take(parser);
    if (take_if(parser, " with "))
        take(parser);
    take_if(parser, " ; ");
}

/* As in `{ main as default }`. */
static bool lists_default(const struct parser *parser)
{
    struct lexer names = {.at = parser->next->text.data + 1, .end = parser->lexer.end, .depth = 1};
    for (struct token name; (name = lexer_next(&names)).kind != TOKEN_END;)
        if (token_is(&name, " default "))
            return true;
    return false;
}

/* From after `export`. A declaration is left to be a statement of its own. */
static enum part_kind parse_export(struct parser *parser)
{
    if (take_if(parser, " default "))
        return PART_DEFAULT_EXPORT;
    bool has_default = false;
    if (token_is_group(parser->next, '{')) {
        has_default = lists_default(parser);
        take(parser);
    }
    bool has_source = token_is(parser->next, " * from ");
    if (has_source)
        take_through_specifier(parser);
    return has_default ? PART_DEFAULT_EXPORT : has_source ? PART_IMPORT : PART_EXPORT;
}

static enum part_kind parse_outermost(struct parser *parser)
{
    const struct token *next = parser->next;
    if (take_if(parser, " export "))
        return parse_export(parser);
    if (!token_is(next, " import ") || token_is_group(&next[1], '(') || token_is(&next[1], " . "))
        return parse_statement(parser);
    take(parser);
    take_through_specifier(parser);
    return PART_IMPORT;
}

bool outline_parse(struct span source, part_handler *on_part, void *owner)
{
    struct parser parser = {
        .lexer = {.at = source.data, .end = source.data + source.size},
        .on_part = on_part,
        .owner = owner,
    };
    for (size_t i = 0; i < COUNT_OF(parser.next); i++)
        take(&parser);
    while (!at_end(&parser)) {
        if (take_if(&parser, " ; "))
            continue;
        const char *start = parser.next->text.data;
        enum part_kind kind = parse_outermost(&parser);
        const char *end = parser.taken.text.data + parser.taken.text.size;
        on_part(owner, kind, span_between(start, end));
    }
    if (parser.lexer.needs_full_reader)
        on_part(owner, PART_NOT_PLAIN, source);
    return !parser.lexer.gave_up;
}
