#include "catalog/aliases.h"

#include "base/utf8.h"
#include "catalog/names.h"

#define MAX_ALIASES 4096
#define MAX_HINT_BYTES 64

/* A capital keeps a name clear of TypeScript's own, which are all in lower case. */
static void append_type_name(struct buf *name, struct span hint)
{
    name_append_identifier(name, hint.size ? utf8_prefix(hint, MAX_HINT_BYTES) : SPAN("Root"),
                           NAMING_FLAT);
    if (name->size && name->data[0] >= 'a' && name->data[0] <= 'z')
        name->data[0] = (char)(name->data[0] - 'a' + 'A');
}

static bool is_taken(const struct aliases *aliases, const char *name)
{
    for (size_t index = 0; index < aliases->count; index++)
        if (strcmp(aliases->items[index]->name, name) == 0)
            return true;
    return strcmp(name, "Record") == 0;
}

static char *unused_name(const struct aliases *aliases, struct span hint)
{
    struct buf name = {0};
    append_type_name(&name, hint);
    size_t stem = name.size;
    for (size_t number = 2; !name.failed && is_taken(aliases, buf_text(&name)); number++) {
        /* Counting up through thousands of types with one name would take cubic time. */
        if (number == 10)
            number += aliases->count;
        buf_truncate(&name, stem);
        buf_printf(&name, "%zu", number);
    }
    return buf_take(&name);
}

struct alias *aliases_get(struct aliases *aliases, uint64_t fingerprint, struct span hint)
{
    for (size_t index = 0; index < aliases->count; index++)
        if (aliases->items[index]->fingerprint == fingerprint)
            return aliases->items[index];
    if (!aliases->items)
        aliases->items = calloc(MAX_ALIASES, sizeof(struct alias *));
    if (!aliases->items || aliases->count == MAX_ALIASES)
        return NULL;

    char *name = unused_name(aliases, hint);
    struct alias *alias = name ? malloc(sizeof *alias) : NULL;
    if (!alias) {
        free(name);
        return NULL;
    }
    *alias = (struct alias){.name = name, .fingerprint = fingerprint};
    aliases->items[aliases->count++] = alias;
    return alias;
}

void aliases_free(struct aliases *aliases)
{
    for (size_t index = 0; index < aliases->count; index++) {
        free(aliases->items[index]->name);
        free(aliases->items[index]);
    }
    free(aliases->items);
    buf_free(&aliases->text);
    *aliases = (struct aliases){0};
}
