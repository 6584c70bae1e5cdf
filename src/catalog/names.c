#include "catalog/names.h"

#include <unictype.h>

#include "base/texts.h"
#include "base/utf8.h"

#define MAX_SEGMENTS 16

/* In the order of strcmp. */
static const char *const reserved_words[] = {
    "abstract",  "arguments",    "await",      "boolean", "break",    "byte",       "case",
    "catch",     "char",         "class",      "const",   "continue", "debugger",   "default",
    "delete",    "do",           "double",     "else",    "enum",     "eval",       "export",
    "extends",   "false",        "final",      "finally", "float",    "for",        "function",
    "goto",      "if",           "implements", "import",  "in",       "instanceof", "int",
    "interface", "let",          "long",       "native",  "new",      "null",       "package",
    "private",   "protected",    "public",     "return",  "short",    "static",     "super",
    "switch",    "synchronized", "this",       "throw",   "throws",   "transient",  "true",
    "try",       "typeof",       "undefined",  "var",     "void",     "volatile",   "while",
    "with",      "yield",
};

static int compare_word(const void *wanted, const void *entry)
{
    const struct span *name = wanted;
    return span_compare(*name, span_of(*(const char *const *)entry));
}

bool name_is_reserved(struct span name)
{
    return bsearch(&name, reserved_words, COUNT_OF(reserved_words), sizeof *reserved_words,
                   compare_word) != NULL;
}

static bool may_start(uint32_t letter)
{
    return letter == '_' || letter == '$' || uc_is_property_id_start(letter);
}

static bool may_continue(uint32_t letter)
{
    return letter == '$' || uc_is_property_id_continue(letter);
}

/* Takes one character from the start of `rest`. */
static uint32_t take_letter(struct span *rest)
{
    uint32_t letter;
    size_t size = utf8_decode(*rest, &letter);
    *rest = span_after(*rest, size ? size : 1);
    return size ? letter : UTF8_REPLACEMENT;
}

bool name_is_member(struct span name)
{
    if (name.size == 0 || !may_start(take_letter(&name)))
        return false;
    while (name.size)
        if (!may_continue(take_letter(&name)))
            return false;
    return true;
}

static void append_member(struct buf *out, struct span name, enum tool_naming naming)
{
    size_t start = out->size;
    while (name.size) {
        uint32_t letter = take_letter(&name);
        if (letter == '-' || letter == '.' || uc_is_property_white_space(letter) ||
            (letter == '/' && naming == NAMING_PATHS))
            letter = '_';
        if (!may_continue(letter))
            continue;
        if (out->size == start && !may_start(letter))
            buf_append_char(out, '_');
        utf8_append(out, letter);
    }
    if (out->size == start)
        buf_append_char(out, '_');
}

struct span name_take_segment(struct span *path)
{
    const char *dot = path->size ? memchr(path->data, '.', path->size) : NULL;
    struct span segment = dot ? span_between(path->data, dot) : *path;
    *path = dot ? span_after(*path, segment.size + 1) : SPAN_NONE;
    return segment;
}

void name_append_identifier(struct buf *out, struct span name, enum tool_naming naming)
{
    if (naming != NAMING_DOTTED) {
        size_t start = out->size;
        append_member(out, name, naming);
        if (name_is_reserved(span_after(buf_span(out), start)))
            buf_append_char(out, '_');
        return;
    }
    if (name.size == 0)
        return;
    while (name.data) {
        append_member(out, name_take_segment(&name), naming);
        if (name.data)
            buf_append_char(out, '.');
    }
}

struct named_ident {
    const char *name;
    char **ident;
};

static bool is_own_name(const struct named_ident *item)
{
    return strcmp(item->name, *item->ident) == 0;
}

static int compare_idents(const void *first, const void *second)
{
    const struct named_ident *a = first, *b = second;
    int order = strcmp(*a->ident, *b->ident);
    return order ? order : strcmp(a->name, b->name);
}

/* The suffix depends on the name alone, so that no change to the list gives it to another tool. */
static bool add_suffix(struct named_ident *item, size_t round)
{
    uint64_t hash = span_hash(span_of(item->name));
    struct buf suffixed = {0};
    buf_printf(&suffixed, "%s_%04x", *item->ident, (unsigned)(hash >> (16 * (round % 4)) & 0xFFFF));
    free(*item->ident);
    *item->ident = buf_take(&suffixed);
    return *item->ident != NULL;
}

/*
 * Adds a suffix to each name that shares its identifier, unless that identifier is the name itself.
 * Names whose hashes are equal would clash for ever, so late rounds leave the first of a group
 * alone.
 */
static bool suffix_clashes(struct named_ident *items, size_t count, size_t round, bool *has_clash)
{
    qsort(items, count, sizeof *items, compare_idents);
    for (size_t start = 0, end; start < count; start = end) {
        bool owned = is_own_name(&items[start]);
        for (end = start + 1; end < count; end++) {
            if (strcmp(*items[end].ident, *items[start].ident) != 0)
                break;
            owned = owned || is_own_name(&items[end]);
        }
        if (end - start == 1)
            continue;
        *has_clash = true;
        for (size_t index = round >= 4 && !owned ? start + 1 : start; index < end; index++)
            if (!is_own_name(&items[index]) && !add_suffix(&items[index], round))
                return false;
    }
    return true;
}

static bool resolve_clashes(const char *const *names, size_t count, char **idents)
{
    AUTO_FREE struct named_ident *items = calloc(count, sizeof *items);
    if (!items)
        return false;
    for (size_t index = 0; index < count; index++)
        items[index] = (struct named_ident){names[index], &idents[index]};
    for (size_t round = 0;; round++) {
        bool has_clash = false;
        if (!suffix_clashes(items, count, round, &has_clash))
            return false;
        /* Only equal names, which the caller must not give, can clash for this many rounds. */
        if (!has_clash || round > count + 4)
            return true;
    }
}

bool names_assign(const char *const *names, size_t count, enum tool_naming naming, char **idents,
                  struct error *error)
{
    bool has_all = true, changed = false;
    for (size_t index = 0; index < count; index++) {
        AUTO_BUF struct buf ident = {0};
        name_append_identifier(&ident, span_of(names[index]), naming);
        changed = changed || !span_is(buf_span(&ident), names[index]);
        idents[index] = ident.failed ? NULL : span_dup(buf_span(&ident));
        has_all = has_all && idents[index];
    }
    if (has_all && (!changed || resolve_clashes(names, count, idents)))
        return true;
    for (size_t index = 0; index < count; index++) {
        free(idents[index]);
        idents[index] = NULL;
    }
    return error_no_memory(error);
}

bool name_check_dotted(struct span name, struct error *error)
{
    if (name.size == 0 || name.size > NAME_MAX_BYTES || memchr(name.data, '\0', name.size))
        return error_as(error, ERROR_INVALID,
                        "a function's name must have 1 to %d bytes, none of them NUL",
                        NAME_MAX_BYTES);
    size_t count = 0;
    for (struct span rest = name; rest.data;) {
        struct span part = name_take_segment(&rest);
        if (part.size == 0)
            return error_as(error, ERROR_INVALID, "the function name \"%.*s\" has an empty part",
                            SPAN_ARGS(name));
        if (is_one_of(part, "__proto__ constructor prototype"))
            return error_as(error, ERROR_INVALID,
                            "the function name \"%.*s\" has the forbidden part \"%.*s\"",
                            SPAN_ARGS(name), SPAN_ARGS(part));
        if (++count > MAX_SEGMENTS)
            return error_as(error, ERROR_INVALID, "the function name \"%.*s\" has over %d parts",
                            SPAN_ARGS(name), MAX_SEGMENTS);
    }
    return true;
}
