/*
 * Drives hutch through its C API, and prints the measurement as JSON. The host function's answer
 * comes on stdin.
 *
 *     bench-driver CODE EXPECTED latency RUNS GAP-MS [CONFIG]
 *     bench-driver CODE EXPECTED throughput LANES SECONDS [CONFIG]
 */
#include <hutch.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    WARM_UP_RUNS = 5
};

static hutch *sandbox;
static hutch_functions *functions;
static const char *code, *expected;
static long runs_done, runs_open;
static double stop_at;

static _Noreturn void fail(const char *message)
{
    fprintf(stderr, "bench-driver: %s\n", message);
    exit(1);
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void list_orders(hutch_call *call, void *answer)
{
    hutch_call_return(call, answer);
}

static hutch_run *new_run(void)
{
    hutch_error error;
    hutch_run *run = hutch_run_new(sandbox, code, functions, NULL, &error);
    if (!run)
        fail(error.message);
    return run;
}

static void check_and_free(hutch_run *run)
{
    if (hutch_run_status(run) != HUTCH_OK)
        fail(hutch_run_error(run)->message);
    if (strcmp(hutch_run_value(run), expected) != 0)
        fail("a run gave the wrong answer");
    hutch_run_free(run);
}

static void measure_latency(long runs, long gap_ms)
{
    for (long i = -WARM_UP_RUNS; i < runs; i++) {
        usleep((useconds_t)gap_ms * 1000);
        double start = now_ms();
        hutch_run *run = new_run();
        hutch_run_wait(run);
        check_and_free(run);
        if (i >= 0)
            printf("%c%.4f", i ? ',' : '[', now_ms() - start);
    }
    puts("]");
}

static void on_done(hutch_run *run)
{
    check_and_free(run);
    runs_done++;
    if (now_ms() < stop_at)
        hutch_run_start(new_run(), on_done);
    else
        runs_open--;
}

static void measure_throughput(long lanes, double seconds)
{
    double start = now_ms();
    stop_at = start + seconds * 1000;
    for (; runs_open < lanes; runs_open++)
        hutch_run_start(new_run(), on_done);
    while (runs_open && poll(&(struct pollfd){hutch_fd(sandbox), POLLIN, 0}, 1, -1) > 0)
        hutch_dispatch(sandbox);
    printf("%.1f\n", (double)runs_done * 1000 / (now_ms() - start));
}

int main(int argc, char **argv)
{
    char *answer = NULL;
    if (argc < 6 || getdelim(&answer, &(size_t){0}, '\0', stdin) < 0)
        fail("see the top of bench/driver.c for the usage");
    code = argv[1];
    expected = argv[2];

    hutch_error error = {.message = "out of memory"};
    sandbox = hutch_open(argv[6], &error);
    functions = sandbox ? hutch_functions_new(sandbox) : NULL;
    if (!functions ||
        !hutch_functions_add(functions, "orders.list", NULL, list_orders, answer, &error))
        fail(error.message);

    if (strcmp(argv[3], "latency") == 0)
        measure_latency(strtol(argv[4], NULL, 10), strtol(argv[5], NULL, 10));
    else
        measure_throughput(strtol(argv[4], NULL, 10), strtod(argv[5], NULL));
    hutch_functions_free(functions);
    hutch_close(sandbox);
    free(answer);
    return 0;
}
