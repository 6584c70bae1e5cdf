#include "run/leftovers.h"

#include "base/scan.h"

static bool is_string(struct span json)
{
    return scan_kind(json) == SCAN_STRING;
}

static bool is_unread_result(struct span json)
{
    return is_string(scan_member(json, "fn")) &&
           scan_kind(scan_member(json, "content")) == SCAN_ARRAY;
}

static bool is_optional_list(struct span list, bool (*is_item)(struct span json))
{
    struct span item;
    for (struct scan_cursor at = scan_enter(list); scan_next_item(&at, &item);)
        if (!is_item(item))
            return false;
    return !list.data || scan_kind(list) == SCAN_ARRAY;
}

bool leftovers_are_well_formed(struct span json)
{
    return is_optional_list(scan_member(json, "dropped"), is_string) &&
           is_optional_list(scan_member(json, "unread"), is_unread_result);
}

void leftovers_list_dropped(struct buf *out, struct span json, const char *before,
                            const char *after)
{
    struct span item, dropped = scan_member(json, "dropped");
    for (struct scan_cursor at = scan_enter(dropped); scan_next_item(&at, &item);) {
        buf_append_text(out, before);
        scan_string(item, out);
        buf_append_text(out, after);
    }
}
