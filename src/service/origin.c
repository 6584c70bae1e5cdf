#include "service/origin.h"

#include "base/emit.h"
#include "base/members.h"

static const char *const front_names[] = {"", "run", "mcp", "http", "rpc", "library", "ipc", NULL};

void origin_emit(struct buf *out, const struct origin *origin)
{
    buf_append_char(out, '{');
    emit_text_field(out, "front", front_names[origin->front]);
    if (origin->functions.data) {
        emit_key(out, "functions");
        scan_compact(origin->functions, out);
    }
    emit_json_field(out, "config", origin->config);
    emit_json_field(out, "folder", origin->folder);
    emit_json_field(out, "flags", origin->flags);
    buf_append_char(out, '}');
}

struct origin origin_read(struct span json)
{
    struct origin origin = {0};
    MEMBERS_PICK(json, MEMBER("front", &origin.front, .names = front_names),
                 MEMBER("functions", &origin.functions), MEMBER("config", &origin.config),
                 MEMBER("folder", &origin.folder), MEMBER("flags", &origin.flags));
    return origin;
}
