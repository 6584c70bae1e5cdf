#include "catalog/aliases.h"

#include "base/utf8.h"
#include "catalog/names.h"

#define MAX_ALIASES 4096
#define MAX_HINT_BYTES 64

static bool is_taken(const struct aliases *aliases, const char *name)
{
    for (const struct alias *alias = aliases->first; alias; alias = alias->next)
        if (strcmp(alias->name, name) == 0)
            return true;
    return strcmp(name, "Record") == 0;
}

static void choose_name(struct buf *name, const struct aliases *aliases, struct span hint)
{
    name_append_identifier(name, hint.size ? utf8_prefix(hint, MAX_HINT_BYTES) : SPAN("Root"),
                           NAMING_FLAT);
    /* A capital keeps a name clear of TypeScript's own, which are all in lower case. */
    if (name->size && name->data[0] >= 'a' && name->data[0] <= 'z')
        name->data[0] = (char)(name->data[0] - 'a' + 'A');
    size_t stem = name->size;
    for (size_t number = 2; !name->failed && is_taken(aliases, buf_text(name)); number++) {
        /* Counting up through thousands of types with one name would take cubic time. */
        if (number == 10)
            number += aliases->count;
        buf_truncate(name, stem);
        buf_printf(name, "%zu", number);
    }
}

struct alias *aliases_get(struct aliases *aliases, uint64_t fingerprint, struct span hint)
{
    struct alias **end = &aliases->first;
    while (*end && (*end)->fingerprint != fingerprint)
        end = &(*end)->next;
    if (*end || aliases->count == MAX_ALIASES)
        return *end;

    AUTO_BUF struct buf name = {0};
    choose_name(&name, aliases, hint);
    struct alias *alias = name.failed ? NULL : calloc(1, sizeof *alias + name.size + 1);
    if (!alias)
        return NULL;
    alias->fingerprint = fingerprint;
    memcpy(alias->name, buf_text(&name), name.size + 1);
    aliases->count++;
    return *end = alias;
}

void aliases_free(struct aliases *aliases)
{
    for (struct alias *alias; (alias = aliases->first); free(alias))
        aliases->first = alias->next;
    buf_free(&aliases->text);
}
