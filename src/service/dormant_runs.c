#include "service/dormant_runs.h"

#include "base/timer.h"

#define DORMANT_MS 2000

static struct dormant_run *dormant_of(struct list *link)
{
    return CONTAINER_OF(link, struct dormant_run, link);
}

static void free_dormant(struct dormant_run *dormant)
{
    list_remove(&dormant->link);
    dormant->client->service->dormant_count--;
    host_set_release(dormant->functions);
    timer_free(dormant->timer);
    free(dormant);
}

static void discard_run(void *dormant)
{
    run_discard(((struct dormant_run *)dormant)->run);
    free_dormant(dormant);
}

void dormant_runs_trim(struct service *service, size_t most)
{
    LIST_EACH(link, &service->dormant_runs)
        if (service->dormant_count > most)
            discard_run(dormant_of(link));
}

void dormant_runs_add(const struct service_request *request)
{
    struct service *service = request->client->service;
    struct dormant_run *dormant = malloc(sizeof *dormant);
    struct timer *timer = dormant ? timer_new(service->loop, discard_run, dormant) : NULL;
    if (!timer || !run_stay_dormant(request->run)) {
        timer_free(timer);
        free(dormant);
        return;
    }
    *dormant = (struct dormant_run){.run = request->run,
                                    .client = request->client,
                                    .functions = host_set_retain(request->functions),
                                    .timer = timer};
    list_append(&service->dormant_runs, &dormant->link);
    service->dormant_count++;
    timer_start(timer, DORMANT_MS);
}

struct dormant_run *dormant_runs_find(const struct service_request *request)
{
    LIST_EACH(link, &request->client->service->dormant_runs)
        if (dormant_of(link)->client == request->client &&
            strcmp(run_id(dormant_of(link)->run), request->params.id) == 0)
            return dormant_of(link);
    return NULL;
}

struct run *dormant_runs_wake(struct service_request *request)
{
    struct dormant_run *dormant = dormant_runs_find(request);
    if (!dormant)
        return NULL;
    struct run *run = dormant->run;
    if (dormant->functions == request->functions &&
        run_wake(run, &request->params.answers, &request->observer, request)) {
        free_dormant(dormant);
        return run;
    }
    discard_run(dormant);
    return NULL;
}
