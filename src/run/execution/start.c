#include "run/execution/start.h"

#include "base/emit.h"
#include "run/calls/functions.h"
#include "run/sessions/workers.h"

/* So that polling takes a hundredth of the CPU cap at most. */
#define BUSY_MS_PER_SPIN 25

/* The `StartMessage` of guest/core/run.ts. */
static void emit_start_message(struct run *run, struct buf *out)
{
    const struct run_request *request = &run->request;
    buf_append_char(out, '{');
    emit_json_field(out, "input", request->input.json);
    emit_flag_field(out, "inputTagged", request->input.tagged);
    regional_emit_members(out, &request->regional);
    emit_flag_field(out, "inSession", request->session != NULL);
    emit_flag_field(out, "strict", request->strict);
    emit_flag_field(out, "freeze", request->freeze);
    emit_flag_field(out, "cloneValue", request->clone_value);
    emit_flag_field(out, "logArguments", request->log_arguments);
    emit_integer_field(out, "timeoutMs", request->caps.timeout_ms);
    emit_integer_field(out, "maxLogLines", request->caps.max_log_lines);
    emit_integer_field(out, "maxLogChars", request->caps.max_log_chars);
    emit_key(out, "namespaces");
    /*
     * In a replay, no namespace's list of functions is sent ahead. The guest asks for each, and
     * gets the journal's answer, which is an error if the provider was down the first time.
     */
    functions_emit_namespaces(run->functions, !replay_is_active(run), out);
    buf_append_char(out, '}');
}

void start_append_readings(struct buf *readings, struct span journal)
{
    for (struct entry entry; entry_take(&journal, &entry);)
        if (entry.kind == ENTRY_CLOCK)
            buf_append(readings, entry.value.bytes);
}

static void append_setup(const struct run *run, struct buf *out)
{
    const struct caps *caps = &run->request.caps;
    bool serves_many = run->request.session || pool_resets(run->context->pool);
    struct worker_setup setup = {
        .memory_bytes = (uint64_t)caps->memory_mb * MIB,
        /* The kernel's count would run on from one run of a worker to the next. */
        .cpu_seconds = serves_many ? 0 : (uint64_t)caps->busy_ms / 1000 + 3,
        .reports_clock = run->context->store || run->request.session,
        .spins = (uint64_t)caps->busy_ms / BUSY_MS_PER_SPIN,
    };
    memcpy(setup.seed, run->seed, sizeof setup.seed);
    buf_append_bytes(out, &setup, sizeof setup);
    start_append_readings(out, journal_entries(run));
}

static bool acquire_worker(const struct run *run, struct worker_host *host, struct error *error)
{
    /* Which runs may follow each other on a worker that is reset: its memory limit cannot rise. */
    AUTO_BUF struct buf reuse_key = {0};
    if (pool_resets(run->context->pool) && !run->request.session) {
        emit_integer(&reuse_key, run->request.caps.memory_mb);
        emit_text_field(&reuse_key, "tenant", run->request.tenant);
    }
    session_workers_make_room(run->context->session_workers);
    /* A session's later runs may be TypeScript, and by then its worker cannot be replaced. */
    enum flavor flavor = run->request.session ? FLAVOR_TYPESCRIPT : FLAVOR_PLAIN;
    return reuse_key.failed ? error_no_memory(error)
                            : worker_host_acquire(host, flavor, buf_text(&reuse_key), error);
}

bool start_worker(struct run *run, struct worker_host *host, const struct buf *later_readings,
                  struct error *error)
{
    bool is_adopted = worker_host_has_worker(host);
    AUTO_BUF struct buf setup = {0}, message = {0};
    if (!is_adopted) {
        append_setup(run, &setup);
        buf_append_buf(&setup, later_readings);
    }
    emit_start_message(run, &message);
    if (setup.failed || message.failed)
        return error_no_memory(error);
    if (!is_adopted && !acquire_worker(run, host, error))
        return false;
    struct frame frames[] = {
        {.kind = FRAME_SETUP, .value.bytes = buf_span(&setup)},
        {.kind = FRAME_START, .value = {buf_span(&message), run->request.code}},
    };
    return worker_host_send(host, frames + is_adopted, COUNT_OF(frames) - is_adopted) ||
           error_no_memory(error);
}
