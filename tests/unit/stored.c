/* run/stored.h as a server uses it. $HUTCH_TEST_STORE names a store to use in place of a file. */
#include "run/stored.h"

#include <stdio.h>

#include "pool/pool.h"
#include "providers/host.h"
#include "store/store.h"
#include "unit.h"

static uv_loop_t loop;
static struct run_context context = {&loop};
static struct host_set *functions;
static char folder[] = "/tmp/hutch-test-XXXXXX";

/* How an operation came out. */
struct outcome {
    bool is_in, is_refused;
    struct error error;
    char id[RUN_ID_SIZE];
    char json[4096];
    char next[64];
    size_t count;
};

static void take_json(struct outcome *outcome, struct buf *json)
{
    outcome->is_in = true;
    snprintf(outcome->json, sizeof outcome->json, "%s", buf_text(json));
    buf_free(json);
}

static void on_done(void *owner, const struct run_result *result)
{
    struct outcome *outcome = owner;
    struct buf json = {0};
    run_result_emit(&json, result);
    take_json(outcome, &json);
    memcpy(outcome->id, result->id, RUN_ID_SIZE);
}

static void on_refused(void *owner, const struct error *error)
{
    *(struct outcome *)owner = (struct outcome){true, true, *error};
}

static void on_run(void *owner, const struct stored_run *run, const struct error *error)
{
    if (error) {
        on_refused(owner, error);
        return;
    }
    struct buf json = {0};
    stored_run_emit(&json, run);
    buf_append(&json, run->origin);
    take_json(owner, &json);
}

static void on_page(void *owner, const struct stored_page *page, const struct error *error)
{
    struct outcome *outcome = owner;
    assert_null(error);
    *outcome = (struct outcome){.is_in = true, .count = page->count};
    snprintf(outcome->next, sizeof outcome->next, "%s", page->next ? page->next : "");
}

static void await(struct outcome *outcome, const void *started)
{
    assert_non_null(started);
    while (!outcome->is_in)
        uv_run(&loop, UV_RUN_ONCE);
}

/* Resumes if there is an id. */
static struct run *begin(struct outcome *outcome, struct run_request request, const char *id,
                         const struct answers *answers)
{
    static const struct run_observer observer = {.on_done = on_done, .on_refused = on_refused};
    struct error error;
    *outcome = (struct outcome){0};
    request.caps = caps_default();
    request.observer = &observer;
    request.owner = outcome;
    AUTO_FREE struct provider **providers = host_set_offer(functions, &request, &error);
    assert_non_null(providers);
    return id ? run_resume(&context, &request, id, answers, &error)
              : run_start(&context, &request, &error);
}

static struct outcome run(struct run_request request)
{
    struct outcome outcome;
    await(&outcome, begin(&outcome, request, NULL, NULL));
    return outcome;
}

/* Each @ in `body` stands for the run's id. */
static struct outcome resume(const char *tenant, const char *id, const char *body)
{
    AUTO_BUF struct buf json = {0};
    for (; *body; body++)
        buf_append(&json, *body == '@' ? span_of(id) : (struct span){body, 1});
    struct outcome outcome = {.is_refused = true};
    struct answers answers = {0};
    if (answers_read(&answers, id, buf_span(&json), &outcome.error))
        await(&outcome, begin(&outcome, (struct run_request){.tenant = tenant}, id, &answers));
    answers_free(&answers);
    return outcome;
}

static struct outcome read_run(const char *tenant, const char *id)
{
    struct outcome outcome = {0};
    await(&outcome, stored_read(&context, (struct stored_scope){tenant}, id, on_run, &outcome,
                                &outcome.error));
    return outcome;
}

static struct outcome list(const char *tenant, struct stored_filter filter)
{
    struct outcome outcome = {0};
    await(&outcome, stored_list(&context, (struct stored_scope){tenant}, &filter, on_page, &outcome,
                                &outcome.error));
    return outcome;
}

static void assert_refused(struct outcome outcome, enum error_kind kind)
{
    assert_true(outcome.is_refused);
    assert_int_equal(outcome.error.kind, kind);
}

static void assert_gives(struct outcome outcome, const char *part)
{
    assert_contains(outcome.is_refused ? outcome.error.message : outcome.json, part);
}

TEST(the_client_answers_its_functions_by_resuming)
{
    struct outcome waiting = run((struct run_request){
        .code = SPAN(
            "return Promise.all([app.get(1), app.get(2).catch((e) => [e.message, e.code])])")});
    assert_gives(waiting, "\"input\":2,\"kind\":\"call\"");
    assert_refused(resume(NULL, waiting.id, "{\"approve\":[\"@-1\"]}"), ERROR_INVALID);
    assert_refused(resume(NULL, waiting.id, "{\"results\":[{\"value\":1}]}"), ERROR_INVALID);
    assert_gives(resume(NULL, waiting.id, "{\"results\":{\"@-1\":[9007199254740993,\n2]}}"),
                 "\"status\":\"pending\"");
    assert_refused(resume(NULL, waiting.id, "{\"results\":{\"@-1\":5}}"), ERROR_CONFLICT);
    const char *thrown =
        "{\"results\":[{\"callId\":\"@-2\",\"error\":{\"message\":\"no\",\"code\":\"E\"}}]}";
    for (int repeat = 0; repeat < 2; repeat++)
        assert_gives(resume(NULL, waiting.id, thrown),
                     "\"value\":[[9007199254740993,2],[\"no\",\"E\"]]");
}

TEST(a_gated_function_of_the_client_is_approved_before_it_is_answered)
{
    struct outcome waiting =
        run((struct run_request){.code = SPAN("return app.drop(1)"), .approval = APPROVAL_LATER});
    assert_refused(resume(NULL, waiting.id, "{\"results\":{\"@-1\":7}}"), ERROR_INVALID);
    assert_gives(resume(NULL, waiting.id, "{\"approve\":[\"@-1\"]}"), "\"kind\":\"call\"");
    struct outcome done = resume(NULL, waiting.id, "{\"results\":{\"@-1\":7}}");
    assert_gives(done, "\"value\":7");
    assert_gives(done, "\"decision\":\"approved\"");
}

TEST(a_tenant_reaches_only_its_own_runs)
{
    struct outcome own = run((struct run_request){.code = SPAN("return 1"),
                                                  .tenant = "a",
                                                  .keep = true,
                                                  .origin = SPAN("{\"front\": \"x\"}")});
    assert_gives(read_run("a", own.id), "\"value\":1");
    assert_gives(read_run("a", own.id), "{\"front\":\"x\"}");
    const char *const others[] = {"b", NULL};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct outcome cancelled = {0};
        await(&cancelled, stored_cancel(&context, (struct stored_scope){others[i]}, own.id, on_run,
                                        &cancelled, &cancelled.error));
        assert_refused(cancelled, ERROR_MISSING);
        assert_refused(read_run(others[i], own.id), ERROR_MISSING);
        assert_refused(resume(others[i], own.id, "{}"), ERROR_MISSING);
        assert_refused(run((struct run_request){.tenant = others[i], .retry_of = own.id}),
                       ERROR_MISSING);
    }
    assert_int_equal(list("b", (struct stored_filter){0}).count, 0);
}

TEST(requests_with_one_idempotency_key_share_one_run)
{
    struct run_request request = {
        .code = SPAN("return Math.random()"), .tenant = "keys", .idempotency_key = "k\xff"};
    struct outcome outcomes[3];
    struct run *runs[COUNT_OF(outcomes)];
    for (size_t i = 0; i < COUNT_OF(outcomes); i++)
        runs[i] = begin(&outcomes[i], request, NULL, NULL);
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        await(&outcomes[i], runs[i]);
        assert_gives(outcomes[i], "\"status\":\"ok\"");
        assert_string_equal(outcomes[i].json, outcomes[0].json);
    }
    request.input.json = SPAN("1");
    assert_refused(run(request), ERROR_CONFLICT);
    request.tenant = "other keys";
    assert_gives(run(request), "\"status\":\"ok\"");
}

TEST(pages_cover_every_run_once)
{
    for (int i = 0; i < 5; i++)
        run((struct run_request){
            .code = i ? SPAN("1") : SPAN("null.x"), .tenant = "p", .keep = true});
    struct outcome page = {0};
    for (size_t left = 5; left > 0; left -= page.count) {
        struct outcome last = page;
        page = list("p", (struct stored_filter){.after = left < 5 ? last.next : NULL, .limit = 2});
        assert_int_equal(page.count, left < 2 ? left : 2);
    }
    assert_string_equal(page.next, "");
    assert_int_equal(list("p", (struct stored_filter){.status = "error"}).count, 1);
}

TEST(aborting_a_resume_that_has_not_begun_leaves_the_run_for_the_next)
{
    struct outcome waiting = run((struct run_request){.code = SPAN("return app.get(1)")}), aborted;
    struct answer answer = {1, ANSWER_RESULT, {SPAN("7")}};
    struct run *resumed =
        begin(&aborted, (struct run_request){0}, waiting.id, &(struct answers){&answer, 1});
    run_abort(resumed);
    await(&aborted, resumed);
    assert_gives(aborted, "\"status\":\"aborted\"");
    assert_gives(resume(NULL, waiting.id, "{}"), "\"value\":7");
}

TEST(aborting_a_resume_that_has_not_begun_keeps_its_decision)
{
    struct outcome aborted, waiting = run((struct run_request){.code = SPAN("return app.drop(1)"),
                                                               .approval = APPROVAL_LATER});
    struct answer answer = {1, ANSWER_APPROVE};
    struct run *resumed =
        begin(&aborted, (struct run_request){0}, waiting.id, &(struct answers){&answer, 1});
    run_abort(resumed);
    await(&aborted, resumed);
    assert_gives(resume(NULL, waiting.id, "{}"), "\"kind\":\"call\"");
}

static int open_all(__attribute__((unused)) void **state)
{
    struct error error;
    char path[64];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/store.db", folder);
    const char *given = getenv("HUTCH_TEST_STORE");
    uv_loop_init(&loop);
    context.pool = pool_open(&loop, &POOL_DEFAULTS, &error);
    context.store = store_open(&loop, &(struct store_options){given ? given : path}, &error);
    functions = host_set_new(NULL, NULL);
    struct span list = SPAN("[{\"name\":\"app.get\"},{\"name\":\"app.drop\",\"approval\":true}]");
    return context.pool && context.store && host_set_read(functions, list, &error) ? 0 : -1;
}

static int close_all(__attribute__((unused)) void **state)
{
    host_set_release(functions);
    store_close(context.store);
    pool_close(context.pool);
    uv_run(&loop, UV_RUN_DEFAULT);
    const char *const names[] = {"store.db", "store.db-holders"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char path[64];
        snprintf(path, sizeof path, "%s/%s", folder, names[i]);
        unlink(path);
    }
    return rmdir(folder) == 0 ? uv_loop_close(&loop) : -1;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_client_answers_its_functions_by_resuming),
        cmocka_unit_test(a_gated_function_of_the_client_is_approved_before_it_is_answered),
        cmocka_unit_test(a_tenant_reaches_only_its_own_runs),
        cmocka_unit_test(requests_with_one_idempotency_key_share_one_run),
        cmocka_unit_test(pages_cover_every_run_once),
        cmocka_unit_test(aborting_a_resume_that_has_not_begun_leaves_the_run_for_the_next),
        cmocka_unit_test(aborting_a_resume_that_has_not_begun_keeps_its_decision),
    };
    return cmocka_run_group_tests(tests, open_all, close_all);
}
