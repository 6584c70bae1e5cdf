/*
 * A real run, with the input as its worker: this file stands in for the pool. A line is an event:
 *
 *   KIND...   a frame: its kind as a capital (R is FRAME_LIST, S is FRAME_CALL...), a digit each
 *             for flags, id and target, then JSON, and after a tab its bytes
 *   !BYTES    what the channel carries, as it is
 *   a, e      the host answers its oldest call, or fails it
 *   yN, nN    a person approves call N, or rejects it
 *   k, u, q   the worker crashes, or turns out to be dead; the run is aborted
 *
 * The loop takes a turn after each event, unless the line starts with a space.
 */
#include "fuzz.h"
#include "pool/pool.h"
#include "providers/host.h"

#define MAX_OPS 32
#define MAX_BYTES 512

struct lease {
    const struct lease_handler *handler;
    void *owner;
};

static uv_loop_t loop;
/* A short list of functions goes with the start, but a worker must ask for a module's. */
static struct host_set *functions, *modules;

static struct trial {
    struct run *run; /* NULL once it is done */
    struct lease *lease;
    struct call *calls[MAX_OPS];
    size_t call_count;
    uint64_t approved; /* a bit for each seq */
} trial;

/* Each function of pool/pool.h that a run calls must be here, or the real pool is linked. */

struct pool_stats pool_stats(const struct pool *pool)
{
    (void)pool;
    return (struct pool_stats){0};
}

bool pool_resets(const struct pool *pool)
{
    (void)pool;
    return false;
}

struct lease *pool_lease(struct pool *pool, enum flavor flavor, const char *reuse_key,
                         const struct lease_handler *handler, void *owner, struct error *error)
{
    (void)pool;
    (void)reuse_key;
    (void)error;
    REQUIRE(flavor < FLAVOR_COUNT && !trial.lease);
    trial.lease = malloc(sizeof *trial.lease);
    *trial.lease = (struct lease){handler, owner};
    return trial.lease;
}

bool lease_is_ready(const struct lease *lease)
{
    return lease != NULL;
}

void lease_release(struct lease *lease, enum worker_release how)
{
    (void)how;
    if (lease)
        trial.lease = NULL;
    free(lease);
}

/* A worker's decoder trusts what it is sent. */
void lease_send(struct lease *lease, const struct span *parts, size_t part_count,
                size_t frame_count)
{
    REQUIRE(lease && lease == trial.lease);
    AUTO_BUF struct buf bytes = {0};
    for (size_t i = 0; i < part_count; i++)
        buf_append(&bytes, parts[i]);
    struct span rest = buf_span(&bytes);
    for (struct frame_header header; frame_peek(rest, &header); frame_count--) {
        REQUIRE(rest.size >= frame_size(&header));
        struct span json = frame_parse(rest, &header).value.json;
        REQUIRE(!json.size || fuzz_is_json(json, 0));
        rest = span_after(rest, frame_size(&header));
    }
    REQUIRE(!rest.size && !frame_count);
}

size_t lease_backlog(const struct lease *lease)
{
    REQUIRE(lease);
    return 0;
}

void lease_pause(struct lease *lease, bool paused)
{
    (void)lease, (void)paused;
}

/* No input here is long enough to be a large frame. */
struct buf lease_take_input(struct lease *lease)
{
    (void)lease;
    abort();
}

double lease_cpu_ms(const struct lease *lease)
{
    REQUIRE(lease);
    return 0;
}

void lease_kill_and_drain(struct lease *lease)
{
    REQUIRE(lease);
}

static void on_host_call(void *owner, const struct host_function *function, struct call *call)
{
    (void)owner;
    struct value input = call_input(call);
    REQUIRE(!input.json.size || fuzz_is_json_line(input.json, SCAN_UNIQUE_KEYS));
    REQUIRE(input.json.size + input.bytes.size <= MAX_BYTES && call_seq(call) <= MAX_OPS);
    REQUIRE(strcmp(function->name, "a.denied") != 0);
    REQUIRE(strcmp(function->name, "a.gated") != 0 || trial.approved >> call_seq(call) & 1);
    if (strcmp(function->name, "a.echo") == 0)
        call_resolve(call, input);
    else
        trial.calls[trial.call_count++] = call;
}

static void forget_call(void *owner, struct call *call)
{
    (void)owner;
    size_t kept = 0;
    for (size_t i = 0; i < trial.call_count; i++)
        if (trial.calls[i] != call)
            trial.calls[kept++] = trial.calls[i];
    REQUIRE(kept + 1 == trial.call_count);
    trial.call_count = kept;
}

static void settle_oldest(bool succeeds)
{
    if (!trial.call_count)
        return;
    struct call *call = trial.calls[0];
    forget_call(NULL, call);
    if (succeeds)
        call_resolve(call, call_input(call));
    else
        call_reject(call, &(struct call_error){.message = call_input(call).bytes});
}

static void on_approval(void *owner, const struct call_record *const *calls, size_t count)
{
    (void)owner;
    for (size_t i = 0; i < count; i++)
        REQUIRE(strcmp(calls[i]->fn, "a.gated") == 0);
}

static void on_done(void *owner, const struct run_result *result)
{
    (void)owner;
    AUTO_BUF struct buf json = {0};
    run_result_emit(&json, result);
    REQUIRE(fuzz_is_json_line(buf_span(&json), 0));
    REQUIRE(trial.run && trial.call_count == 0 && result->value.json.size <= MAX_BYTES);
    trial.run = NULL;
}

static void lose_worker(enum lease_loss loss)
{
    if (trial.lease)
        trial.lease->handler->on_lost(trial.lease->owner, loss, "the worker died");
}

static void receive(struct span bytes)
{
    for (struct frame_header header; trial.lease && frame_peek(bytes, &header);) {
        if (!trial.lease->handler->admit(trial.lease->owner, &header)) {
            lose_worker(LOSS_CRASH);
            return;
        }
        if (bytes.size < frame_size(&header))
            return;
        struct frame frame = frame_parse(bytes, &header);
        bytes = span_after(bytes, frame_size(&header));
        trial.lease->handler->on_frame(trial.lease->owner, &frame);
    }
}

static void receive_frame(char letter, struct span line)
{
    struct frame frame = {.kind = letter & (FRAME_KIND_COUNT - 1)};
    frame.flags = fuzz_take_number(&line);
    frame.id = fuzz_take_number(&line);
    frame.target = fuzz_take_number(&line);
    frame.value.json = fuzz_take(&line, '\t');
    frame.value.bytes = line;
    struct frame_header header = frame_header_of(&frame);
    AUTO_BUF struct buf bytes = {0};
    buf_append_bytes(&bytes, &header, sizeof header);
    buf_append(&bytes, frame.value.json);
    buf_append(&bytes, frame.value.bytes);
    receive(buf_span(&bytes));
}

static void decide(uint32_t seq, bool approve)
{
    if (approve && seq <= MAX_OPS)
        trial.approved |= UINT64_C(1) << seq;
    run_decide(trial.run, &(struct answer){seq, approve ? ANSWER_APPROVE : ANSWER_REJECT});
}

static void play(char letter, struct span rest)
{
    if (letter == '!')
        receive(rest);
    else if (letter == 'a' || letter == 'e')
        settle_oldest(letter == 'a');
    else if (letter == 'y' || letter == 'n')
        decide(fuzz_take_number(&rest), letter == 'y');
    else if (letter == 'k' || letter == 'u')
        lose_worker(letter == 'k' ? LOSS_CRASH : LOSS_UNUSED);
    else if (letter == 'q')
        run_abort(trial.run);
    else
        receive_frame(letter, rest);
}

static void set_up(void)
{
    static const struct host_ops ops = {on_host_call, forget_call};
    struct span list = SPAN("[{\"name\":\"a.echo\"},{\"name\":\"a.slow\",\"clone\":true},"
                            "{\"name\":\"a.gated\",\"approval\":true},{\"name\":\"a.denied\"},"
                            "{\"name\":\"b.slow\",\"positional\":true}]");
    struct error error;
    struct span module = SPAN("[{\"name\":\"ws:m\",\"functions\":[{\"name\":\"slow\"}]}]");
    functions = host_set_new(&ops, NULL);
    modules = host_set_new(&ops, NULL);
    REQUIRE(host_set_read_modules(modules, module, &error));
    REQUIRE(uv_loop_init(&loop) == 0 && host_set_read(functions, list, &error));
}

/* A digit chooses the approval mode and the flags. */
static void start(uint32_t choice)
{
    static const struct run_context context = {&loop};
    static const struct run_observer observer = {.on_approval = on_approval, .on_done = on_done};
    static char denied_name[] = "a.denied", *const denied[] = {denied_name, NULL};
    struct run_request request = {
        .caps = caps_default(),
        .policy.deny = denied,
        .approval = choice & 3,
        .clone_value = choice & 4,
        .log_arguments = choice & 8,
        .observer = &observer,
    };
    request.caps.max_ops = MAX_OPS;
    request.caps.max_input_bytes = request.caps.max_output_bytes = MAX_BYTES;
    request.caps.max_concurrent_ops = request.caps.max_log_lines = 3;
    request.caps.max_log_chars = 64;
    trial = (struct trial){.approved = request.approval == APPROVAL_ALL ? UINT64_MAX : 0};
    struct error error;
    AUTO_FREE struct provider **providers = host_set_offer(functions, &request, &error);
    AUTO_FREE struct provider **all = providers ? host_set_offer(modules, &request, &error) : NULL;
    trial.run = all ? run_start(&context, &request, &error) : NULL;
    REQUIRE(trial.run);
}

FUZZ_TARGET(input)
{
    if (!functions)
        set_up();
    start(fuzz_take_number(&input));
    while (trial.run && input.size) {
        struct span line = fuzz_take(&input, '\n');
        bool takes_turn = !span_starts_with(line, SPAN(" "));
        line = span_after(line, !takes_turn);
        if (line.size)
            play(line.data[0], span_after(line, 1));
        if (takes_turn)
            uv_run(&loop, UV_RUN_NOWAIT);
    }
    if (trial.run)
        run_abort(trial.run);
    uv_run(&loop, UV_RUN_DEFAULT);
    REQUIRE(!trial.run && !trial.lease);
}
