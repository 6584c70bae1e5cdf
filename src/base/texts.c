#include "base/texts.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"

void texts_free_array(char *const *items)
{
    for (char *const *item = items; item && *item; item++)
        free(*item);
    free((void *)items);
}

void texts_free(struct texts *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        free(texts->items[i]);
    free(texts->items);
    *texts = (struct texts){0};
}

void texts_take(struct texts *texts, char *text)
{
    if (!text || texts->failed ||
        !array_reserve(&texts->items, &texts->capacity, texts->count + 2, sizeof *texts->items)) {
        texts->failed = true;
        free(text);
        return;
    }
    texts->items[texts->count++] = text;
    texts->items[texts->count] = NULL;
}

void texts_add(struct texts *texts, struct span text)
{
    texts_take(texts, span_dup(text));
}

void texts_printf(struct texts *texts, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    texts_take(texts, size < 0 ? NULL : text);
}

void texts_add_list(struct texts *texts, const char *const *list)
{
    for (; list && *list; list++)
        texts_take(texts, strdup(*list));
}

void texts_add_all(struct texts *texts, const struct texts *more)
{
    texts_add_list(texts, (const char *const *)more->items);
    texts->failed |= more->failed;
}

bool texts_contain(const struct texts *texts, struct span text)
{
    for (size_t i = 0; i < texts->count; i++)
        if (span_is(text, texts->items[i]))
            return true;
    return false;
}

static char **find_setting(const struct texts *texts, struct span name)
{
    for (size_t i = 0; i < texts->count; i++)
        if (span_starts_with(span_of(texts->items[i]), name) && texts->items[i][name.size] == '=')
            return &texts->items[i];
    return NULL;
}

const char *texts_get(const struct texts *texts, struct span name)
{
    char **setting = find_setting(texts, name);
    return setting ? *setting + name.size + 1 : NULL;
}

void texts_set(struct texts *texts, struct span name, struct span value)
{
    char **earlier = find_setting(texts, name);
    if (earlier) {
        size_t following = (size_t)(texts->items + texts->count - earlier);
        free(*earlier);
        memmove(earlier, earlier + 1, following * sizeof *earlier);
        texts->count--;
    }
    if (value.data)
        texts_printf(texts, "%.*s=%.*s", SPAN_ARGS(name), SPAN_ARGS(value));
}

char **texts_release(struct texts *texts)
{
    if (texts->failed) {
        texts_free(texts);
        return NULL;
    }
    char **items = texts->items ? texts->items : calloc(1, sizeof *items);
    *texts = (struct texts){0};
    return items;
}

struct texts texts_adopt(char *const *items)
{
    struct texts texts = {(char **)items};
    while (items && items[texts.count])
        texts.count++;
    texts.capacity = items ? texts.count + 1 : 0;
    return texts;
}

bool is_one_of(struct span text, const char *words)
{
    if (!text.size || memchr(text.data, ' ', text.size))
        return false;
    const char *end = words + strlen(words);
    for (const char *at = words; (at = memmem(at, (size_t)(end - at), text.data, text.size)); at++)
        if ((at == words || at[-1] == ' ') && (at + text.size == end || at[text.size] == ' '))
            return true;
    return false;
}
