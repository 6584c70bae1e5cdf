#include "catalog/joint.h"

enum form form_atom(struct buf *out, const char *text)
{
    buf_append_text(out, text);
    return FORM_ATOM;
}

enum form form_unknown(struct buf *out)
{
    buf_append_text(out, "unknown");
    return FORM_UNKNOWN;
}

void joint_add(struct joint *joint, const struct buf *part, enum form form)
{
    joint->text.failed = joint->text.failed || part->failed;
    joint->has_unknown = joint->has_unknown || form == FORM_UNKNOWN;
    if (form == FORM_UNKNOWN || span_equals(buf_span(part), buf_span(&joint->text)))
        return;
    if (joint->count == 1 && joint->form < joint->kind) {
        AUTO_FREE char *first = buf_take(&joint->text);
        buf_printf(&joint->text, "(%s)", first ? first : "unknown");
    }
    if (joint->count)
        buf_append_text(&joint->text, joint->kind == FORM_UNION ? " | " : " & ");
    buf_printf(&joint->text, joint->count && form < joint->kind ? "(%s)" : "%s", buf_text(part));
    joint->form = joint->count++ ? joint->kind : form;
}

enum form joint_finish(struct joint *joint, struct buf *out)
{
    AUTO_BUF struct buf text = joint->text;
    out->failed = out->failed || text.failed;
    if (joint->has_unknown && (joint->kind == FORM_UNION || joint->count == 0))
        return form_unknown(out);
    if (joint->count == 0)
        return joint->kind == FORM_UNION ? form_atom(out, "never") : form_unknown(out);
    buf_append(out, buf_span(&text));
    return joint->form;
}
