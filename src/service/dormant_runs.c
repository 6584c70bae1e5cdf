/*
 * The runs that wait for an HTTP client's results, and keep their workers for a moment. Otherwise
 * each resume would replay all the calls before it.
 */
#include "base/timer.h"
#include "service/internal.h"

#define DORMANT_MS 2000

static struct dormant_run *dormant_of(struct list *link)
{
    return CONTAINER_OF(link, struct dormant_run, link);
}

void dormant_runs_remove(struct dormant_run *dormant)
{
    list_remove(&dormant->link);
    dormant->client->service->dormant_count--;
    host_set_release(dormant->functions);
    timer_free(dormant->timer);
    free(dormant);
}

void dormant_runs_discard(void *dormant)
{
    run_discard(((struct dormant_run *)dormant)->run);
    dormant_runs_remove(dormant);
}

void dormant_runs_trim(struct service *service, size_t most)
{
    LIST_EACH(link, &service->dormant_runs)
        if (service->dormant_count > most)
            dormant_runs_discard(dormant_of(link));
}

void dormant_runs_add(const struct service_request *request)
{
    struct service *service = request->client->service;
    struct dormant_run *dormant = malloc(sizeof *dormant);
    struct timer *timer = dormant ? timer_new(service->loop, dormant_runs_discard, dormant) : NULL;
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
            strcmp(run_id(dormant_of(link)->run), request->params.run_id) == 0)
            return dormant_of(link);
    return NULL;
}
