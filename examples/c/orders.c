/* cc orders.c $(pkg-config --cflags --libs hutch) */
#include <hutch.h>
#include <stdio.h>

static const char code[] = "const all = await orders.list({ status: 'open' });\n"
                           "return { total: all.reduce((sum, o) => sum + o.cents, 0) };";

static void list_orders(hutch_call *call, void *data)
{
    (void)data;
    printf("%s(%s)\n", hutch_call_name(call), hutch_call_input(call));
    hutch_call_return(call, "[{\"id\": 1, \"cents\": 1250}, {\"id\": 2, \"cents\": 300}]");
}

int main(void)
{
    hutch_error error = {.message = "out of memory"};
    hutch *sandbox = hutch_open("{\"caps\": {\"timeoutMs\": 20000}}", &error);
    hutch_functions *functions = sandbox ? hutch_functions_new(sandbox) : NULL;
    hutch_run *run = NULL;
    if (functions && hutch_functions_add(functions, "orders.list", NULL, list_orders, NULL, &error))
        run = hutch_run_new(sandbox, code, functions, NULL, &error);

    bool ok = run && hutch_run_wait(run) == HUTCH_OK;
    if (ok)
        puts(hutch_run_value(run));
    else
        fprintf(stderr, "%s\n", run ? hutch_run_error(run)->message : error.message);

    hutch_run_free(run);
    hutch_functions_free(functions);
    hutch_close(sandbox);
    return ok ? 0 : 1;
}
