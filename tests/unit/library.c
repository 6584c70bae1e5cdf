/* libhutch through its public header alone, from a host with threads and signals of its own. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hutch.h"
#include "unit.h"

enum {
    THREADS = 4,
    RUNS_EACH = 10
};

struct host {
    char folder[32];
    hutch *sandbox;
    hutch_functions *functions;
    hutch_call *held;
    char seen[256];
    int done, sent;
};

static void echo(hutch_call *call, void *data)
{
    (void)data;
    hutch_call_return(call, hutch_call_input(call));
}

static void *echo_on_thread(void *call)
{
    echo(call, NULL);
    return NULL;
}

static void echo_later(hutch_call *call, void *data)
{
    (void)data;
    pthread_t thread;
    if (pthread_create(&thread, NULL, echo_on_thread, call) == 0)
        pthread_detach(thread);
}

static void misbehave(hutch_call *call, void *data)
{
    (void)data;
    if (strcmp(hutch_call_input(call), "null") == 0)
        hutch_call_throw(call, "no such order", "E_GONE");
    else
        hutch_call_return(call, "{oops");
}

static void hold(hutch_call *call, void *data)
{
    ((struct host *)data)->held = call;
}

static void send_mail(hutch_call *call, void *data)
{
    ((struct host *)data)->sent++;
    echo(call, NULL);
}

static void run_nested(hutch_call *call, void *data)
{
    hutch_run *run =
        hutch_run_new(((struct host *)data)->sandbox, "return 6 * 7", NULL, NULL, NULL);
    hutch_run_wait(run);
    hutch_call_return(call, hutch_run_value(run));
    hutch_run_free(run);
}

static int open_host(void **state)
{
    struct host *host = *state = calloc(1, sizeof *host);
    char config[96];
    *host = (struct host){.folder = "/tmp/hutch-test-XXXXXX"};
    assert_non_null(mkdtemp(host->folder));
    snprintf(config, sizeof config, "{\"store\":\"%s/runs.db\"}", host->folder);
    host->sandbox = hutch_open(config, NULL);
    host->functions = hutch_functions_new(host->sandbox);
    assert_true(hutch_functions_add(host->functions, "echo", NULL, echo, NULL, NULL));
    assert_true(hutch_functions_add(host->functions, "echo.later", NULL, echo_later, NULL, NULL));
    assert_true(hutch_functions_add(host->functions, "bad", NULL, misbehave, NULL, NULL));
    assert_true(hutch_functions_add(host->functions, "hold", NULL, hold, host, NULL));
    assert_true(hutch_functions_add(host->functions, "nested", NULL, run_nested, host, NULL));
    assert_true(hutch_functions_add(host->functions, "mail.send",
                                    "{\"approval\":true,\"description\":\"Sends a mail.\"}",
                                    send_mail, host, NULL));
    return 0;
}

static int close_host(void **state)
{
    static const char *const files[] = {"runs.db", "runs.db-wal", "runs.db-shm", "runs.db-holders"};
    struct host *host = *state;
    hutch_close(host->sandbox);
    hutch_functions_free(host->functions);
    for (size_t index = 0; index < sizeof files / sizeof *files; index++) {
        char path[64];
        snprintf(path, sizeof path, "%s/%s", host->folder, files[index]);
        unlink(path);
    }
    int status = rmdir(host->folder);
    free(host);
    return status;
}

static hutch_run *new_run(struct host *host, const char *code, const char *options)
{
    hutch_run *run = hutch_run_new(host->sandbox, code, host->functions, options, NULL);
    hutch_run_set_data(run, host);
    return run;
}

static void expect_ok(hutch_run *run, const char *json)
{
    if (hutch_run_wait(run) != HUTCH_OK)
        fail_msg("%s",
                 hutch_run_result(run) ? hutch_run_result(run) : hutch_run_error(run)->message);
    assert_string_equal(hutch_run_value(run), json);
    hutch_run_free(run);
}

static void dispatch(const struct host *host)
{
    assert_int_equal(poll(&(struct pollfd){hutch_fd(host->sandbox), POLLIN, 0}, 1, 60000), 1);
    hutch_dispatch(host->sandbox);
}

static void count_done(hutch_run *run)
{
    ((struct host *)hutch_run_data(run))->done++;
}

static void functions_answer_now_later_or_with_an_error(void **state)
{
    expect_ok(new_run(*state, "return [await echo(input), await echo.later('é'), await nested()]",
                      "{\"input\": {\"a\": 1}}"),
              "[{\"a\":1},\"é\",42]");
    expect_ok(new_run(*state, "return await bad().catch((e) => [e.message, e.code])", NULL),
              "[\"no such order\",\"E_GONE\"]");
    expect_ok(new_run(*state, "return await bad(1).catch((e) => /not return JSON/.test(e))", NULL),
              "true");
}

static void *run_many(void *host)
{
    size_t right = 0;
    for (int index = 0; index < RUNS_EACH; index++) {
        char code[64], expected[32];
        snprintf(expected, sizeof expected, "%d", gettid() * RUNS_EACH + index);
        snprintf(code, sizeof code, "return await echo.later(await echo(%s))", expected);
        hutch_run *run = new_run(host, code, NULL);
        right += hutch_run_wait(run) == HUTCH_OK && strcmp(hutch_run_value(run), expected) == 0;
        hutch_run_free(run);
    }
    return right == RUNS_EACH ? host : NULL;
}

static void threads_share_a_sandbox(void **state)
{
    pthread_t threads[THREADS];
    for (size_t index = 0; index < THREADS; index++)
        assert_int_equal(pthread_create(&threads[index], NULL, run_many, *state), 0);
    for (size_t index = 0; index < THREADS; index++) {
        void *outcome;
        pthread_join(threads[index], &outcome);
        assert_non_null(outcome);
    }
}

static void *open_on_thread(void *unused)
{
    (void)unused;
    return hutch_open(NULL, NULL);
}

static void a_sandbox_outlives_the_thread_that_opened_it(void **state)
{
    (void)state;
    pthread_t thread;
    void *sandbox;
    assert_int_equal(pthread_create(&thread, NULL, open_on_thread, NULL), 0);
    pthread_join(thread, &sandbox);
    expect_ok(hutch_run_new(sandbox, "return 1", NULL, NULL, NULL), "1");
    hutch_close(sandbox);
}

static void signals_stay_the_hosts(void **state)
{
    static const int watched[] = {SIGCHLD, SIGPIPE, SIGINT, SIGTERM, SIGALRM};
    expect_ok(new_run(*state, "return 1", NULL), "1");
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    for (size_t index = 0; index < sizeof watched / sizeof *watched; index++) {
        struct sigaction action;
        sigaction(watched[index], NULL, &action);
        assert_true(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
        assert_false(sigismember(&blocked, watched[index]));
    }
}

static void a_host_that_ignores_its_children_still_works(void **state)
{
    signal(SIGCHLD, SIG_IGN);
    for (int index = 0; index < 5; index++)
        expect_ok(new_run(*state, "return 1", NULL), "1");
    signal(SIGCHLD, SIG_DFL);
}

static void keep_log(hutch_run *run, const char *level, const char *text, size_t size)
{
    struct host *host = hutch_run_data(run);
    snprintf(host->seen, sizeof host->seen, "%s %s %zu", level, text, size);
}

static void an_event_loop_drives_a_run_and_cancels_it(void **state)
{
    struct host *host = *state;
    hutch_run *run = new_run(host, "console.warn('hi'); await hold()", NULL);
    hutch_run_on_log(run, keep_log);
    hutch_run_start(run, count_done);
    while (!host->held)
        dispatch(host);
    assert_string_equal(host->seen, "warn hi 2");
    assert_false(hutch_call_cancelled(host->held));

    hutch_run_cancel(run);
    while (!host->done)
        dispatch(host);
    assert_int_equal(hutch_run_status(run), HUTCH_ABORTED);
    assert_non_null(strstr(hutch_run_result(run), "\"unfinished\":true"));
    hutch_run_free(run);
    assert_true(hutch_call_cancelled(host->held));
    hutch_call_return(host->held, "1");
}

static void closing_ends_runs_whose_calls_are_open(void **state)
{
    struct host *host = *state;
    hutch_run *run = new_run(host, "return await hold()", NULL);
    hutch_run *freed = new_run(host, "for (;;);", NULL), *late = new_run(host, "return 1", NULL);
    hutch_run_start(run, count_done);
    hutch_run_start(freed, count_done);
    while (!host->held)
        dispatch(host);
    hutch_run_free(freed);
    hutch_close(host->sandbox);
    host->sandbox = NULL;

    assert_int_equal(host->done, 1);
    assert_int_equal(hutch_run_status(run), HUTCH_ABORTED);
    assert_int_equal(hutch_run_wait(late), HUTCH_REFUSED);
    hutch_run_free(run);
    hutch_run_free(late);
    hutch_call_return(host->held, "1");
}

static void approve_the_last(hutch_run *run, const hutch_approval *approval)
{
    struct host *host = hutch_run_data(run);
    snprintf(host->seen, sizeof host->seen, "%s %s", approval->name, approval->display);
    hutch_run_decide(run, approval->seq, approval->remaining == 0);
}

static void a_person_decides(void **state)
{
    struct host *host = *state;
    hutch_run *run = new_run(
        host,
        "return (await Promise.allSettled(['a', 'b\\u202e'].map(mail.send))).map((r) => r.status)",
        NULL);
    hutch_run_on_approval(run, approve_the_last);
    expect_ok(run, "[\"rejected\",\"fulfilled\"]");
    assert_int_equal(strcasecmp(host->seen, "mail.send \"b\\u202e\""), 0);
    expect_ok(new_run(host, "return await mail.send().catch((e) => e.name)", NULL),
              "\"ApprovalRejected\"");
    assert_int_equal(host->sent, 1);
}

static void a_pending_run_is_resumed(void **state)
{
    struct host *host = *state;
    char answers[64];
    hutch_run *run = new_run(host, "return await mail.send(7)", "{\"approval\":\"later\"}");
    assert_int_equal(hutch_run_wait(run), HUTCH_PENDING);
    const char *id = hutch_run_id(run);
    snprintf(answers, sizeof answers, "{\"approve\":[\"%s-1\"]}", id);
    expect_ok(hutch_run_resume(host->sandbox, id, host->functions, answers, NULL), "7");
    expect_ok(hutch_run_resume(host->sandbox, id, host->functions, answers, NULL), "7");
    assert_int_equal(host->sent, 1);
    hutch_run_free(run);
}

static void functions_are_described(void **state)
{
    struct host *host = *state;
    char *text = hutch_describe(host->sandbox, host->functions, NULL);
    assert_non_null(strstr(text, "Sends a mail."));
    free(text);
}

static void failures_name_their_cause(void **state)
{
    struct host *host = *state;
    hutch_error error;
    assert_null(hutch_open("{\"caps\":{\"timeout\":1}}", &error));
    assert_int_equal(error.kind, HUTCH_INVALID);
    assert_false(
        hutch_functions_add(host->functions, "a", "{\"aproval\":true}", echo, NULL, &error));
    assert_non_null(strstr(error.message, "aproval"));
    assert_null(hutch_run_new(host->sandbox, "1", NULL, "{oops", &error));

    hutch_run *refused = new_run(host, "return 1", "{\"cap\":1}");
    hutch_run *thrower = new_run(host, "throw new Error('no')", NULL);
    hutch_run *cancelled = new_run(host, "return await hold()", NULL);
    hutch_run_cancel(cancelled);
    assert_int_equal(hutch_run_wait(refused), HUTCH_REFUSED);
    assert_non_null(strstr(hutch_run_error(refused)->message, "\"cap\""));
    assert_int_equal(hutch_run_wait(thrower), HUTCH_ERROR);
    assert_string_equal(hutch_run_error(thrower)->message, "no");
    assert_int_equal(hutch_run_wait(cancelled), HUTCH_ABORTED);
    assert_null(host->held);
    assert_false(hutch_functions_add(host->functions, "late", NULL, echo, NULL, &error));
    hutch_run_free(refused);
    hutch_run_free(thrower);
    hutch_run_free(cancelled);
}

/* Frees the reply. */
static void assert_reply_has(char *reply, const char *part)
{
    assert_non_null(reply);
    assert_non_null(strstr(reply, part));
    free(reply);
}

static void runs_and_grants_are_their_tenants_own(void **state)
{
    static const char a[] = "{\"tenant\":\"a\"}", b[] = "{\"tenant\":\"b\"}";
    struct host *host = *state;
    hutch *sandbox = host->sandbox;
    hutch_error error;
    hutch_run *run = hutch_run_new(sandbox, "return 6 * 7", NULL,
                                   "{\"tenant\":\"a\",\"idempotencyKey\":\"k\"}", NULL);
    assert_int_equal(hutch_run_wait(run), HUTCH_OK);
    const char *id = hutch_run_id(run);
    assert_reply_has(hutch_runs_list(sandbox, a, NULL), id);
    assert_reply_has(hutch_runs_list(sandbox, NULL, NULL), "{\"runs\":[]}");
    assert_reply_has(hutch_runs_get(sandbox, id, a, NULL), "\"value\":42");
    assert_reply_has(hutch_runs_cancel(sandbox, id, a, NULL), "\"status\":\"ok\"");
    assert_null(hutch_runs_get(sandbox, id, b, &error));
    assert_int_equal(error.kind, HUTCH_MISSING);
    assert_reply_has(hutch_grants_list(sandbox, a, NULL), "{\"grants\":[]}");
    assert_null(hutch_grants_revoke(sandbox, "*", a, &error));
    assert_int_equal(error.kind, HUTCH_MISSING);
    assert_reply_has(hutch_describe_with(sandbox, host->functions, a, NULL), "declare");
    hutch_run_free(run);
}

#define WITH_HOST(test) cmocka_unit_test_setup_teardown(test, open_host, close_host)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_HOST(functions_answer_now_later_or_with_an_error),
        WITH_HOST(threads_share_a_sandbox),
        cmocka_unit_test(a_sandbox_outlives_the_thread_that_opened_it),
        WITH_HOST(signals_stay_the_hosts),
        WITH_HOST(a_host_that_ignores_its_children_still_works),
        WITH_HOST(an_event_loop_drives_a_run_and_cancels_it),
        WITH_HOST(closing_ends_runs_whose_calls_are_open),
        WITH_HOST(a_person_decides),
        WITH_HOST(a_pending_run_is_resumed),
        WITH_HOST(functions_are_described),
        WITH_HOST(runs_and_grants_are_their_tenants_own),
        WITH_HOST(failures_name_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
