/* The public JSON forms of a stored run. */
#include "base/emit.h"
#include "run/stored.h"

static void emit_heading(struct buf *out, const struct stored_summary *summary)
{
    buf_append_char(out, '{');
    emit_text_field(out, "runId", summary->id);
    emit_text_field(out, "status", summary->status);
    emit_text_field(out, "tenant", summary->tenant);
    emit_time_field(out, "createdAt", summary->created_ms);
    emit_time_field(out, "updatedAt", summary->updated_ms);
}

void stored_summary_emit(struct buf *out, const struct stored_summary *summary)
{
    emit_heading(out, summary);
    emit_string_field(out, "preview", summary->preview);
    buf_append_char(out, '}');
}

void stored_run_emit(struct buf *out, const struct stored_run *run)
{
    emit_heading(out, &run->summary);
    emit_string_field(out, "code", run->code);
    if (run->input.json.size)
        emit_json_field(out, "input", run->input.json);
    emit_flag_field(out, "inputTagged", run->input.tagged);
    run_result_emit_fields(out, run->result);
    buf_append_char(out, '}');
}
