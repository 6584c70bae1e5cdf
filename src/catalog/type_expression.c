#include "catalog/type_expression.h"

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

void type_expression_add(struct type_expression *expression, const struct buf *part, enum form form)
{
    expression->text.failed |= part->failed;
    expression->has_unknown |= form == FORM_UNKNOWN;
    if (form == FORM_UNKNOWN || span_equals(buf_span(part), buf_span(&expression->text)))
        return;
    if (expression->count == 1 && expression->form < expression->kind) {
        AUTO_FREE char *first = buf_take(&expression->text);
        buf_printf(&expression->text, "(%s)", first ? first : "unknown");
    }
    if (expression->count)
        buf_append_text(&expression->text, expression->kind == FORM_UNION ? " | " : " & ");
    buf_printf(&expression->text, expression->count && form < expression->kind ? "(%s)" : "%s",
               buf_text(part));
    expression->form = expression->count++ ? expression->kind : form;
}

enum form type_expression_finish(struct type_expression *expression, struct buf *out)
{
    AUTO_BUF struct buf text = expression->text;
    out->failed |= text.failed;
    if (expression->has_unknown && (expression->kind == FORM_UNION || expression->count == 0))
        return form_unknown(out);
    if (expression->count == 0)
        return expression->kind == FORM_UNION ? form_atom(out, "never") : form_unknown(out);
    buf_append(out, buf_span(&text));
    return expression->form;
}
