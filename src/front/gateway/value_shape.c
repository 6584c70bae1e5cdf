#include "front/gateway/value_shape.h"

#include "base/cut.h"
#include "base/scan.h"
#include "base/utf8.h"

#define MAX_DEPTH 3
#define MAX_KEYS 12
#define MAX_KEY_BYTES 40
#define ROOM 400

static void append_shape(struct buf *out, struct span json, int depth);

/* The first item stands for them all. */
static void append_array(struct buf *out, struct span json, int depth)
{
    struct span first = SPAN_NONE, item;
    size_t count = 0;
    for (struct scan_cursor at = scan_enter(json); scan_next_item(&at, &item);)
        if (count++ == 0)
            first = item;
    buf_printf(out, "Array(%zu)", count);
    if (count && depth < MAX_DEPTH) {
        buf_append_text(out, " of ");
        append_shape(out, first, depth + 1);
    }
}

static void append_object(struct buf *out, struct span json, int depth)
{
    struct span key, value;
    size_t count = 0, most = depth < MAX_DEPTH ? MAX_KEYS : 0;
    buf_append_char(out, '{');
    for (struct scan_cursor at = scan_enter(json); scan_next_member(&at, &key, &value); count++) {
        if (count >= most)
            continue;
        struct span name = utf8_prefix((struct span){key.data + 1, key.size - 2}, MAX_KEY_BYTES);
        buf_printf(out, "%s%.*s: ", count ? ", " : "", SPAN_ARGS(name));
        append_shape(out, value, depth + 1);
    }
    if (count > most)
        buf_printf(out, "%s%zu keys in all", most ? ", " : "", count);
    buf_append_char(out, '}');
}

static void append_shape(struct buf *out, struct span json, int depth)
{
    static const char *const names[] = {[SCAN_ABSENT] = "null",
                                        [SCAN_NULL] = "null",
                                        [SCAN_BOOLEAN] = "boolean",
                                        [SCAN_NUMBER] = "number",
                                        [SCAN_STRING] = "string"};
    enum scan_kind kind = scan_kind(json);
    if (kind == SCAN_ARRAY)
        append_array(out, json, depth);
    else if (kind == SCAN_OBJECT)
        append_object(out, json, depth);
    else
        buf_append_text(out, names[kind]);
}

void value_shape_append(struct buf *out, struct span json)
{
    AUTO_BUF struct buf shape = {0};
    if (scan_string(json, &shape)) {
        buf_printf(out, "a string of %zu characters", cut_length(buf_span(&shape), shape.size));
        return;
    }
    append_shape(&shape, json, 0);
    cut_text(out, buf_span(&shape), ROOM);
}
