#include "http/headers.h"

bool http_next_header(struct span *headers, struct span *name, struct span *value)
{
    while (headers->size) {
        const char *ending = memchr(headers->data, '\n', headers->size);
        struct span line = ending ? span_between(headers->data, ending) : *headers;
        *headers = span_after(*headers, line.size + 1);
        const char *colon = memchr(line.data, ':', line.size);
        if (colon) {
            *name = span_between(line.data, colon);
            *value = span_trim(span_after(line, name->size + 1), " \t\r\n");
            return true;
        }
    }
    return false;
}

struct span http_find_header(struct span headers, const char *name)
{
    struct span found, value;
    while (http_next_header(&headers, &found, &value))
        if (span_is_caseless(found, name))
            return value;
    return SPAN_NONE;
}

bool http_is_token(struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte <= ' ' || byte > '~' || strchr("\"(),/:;<=>?@[\\]{}", byte))
            return false;
    }
    return text.size > 0;
}
