#include "front/http/admission.h"

#include <math.h>

#include "base/clock.h"
#include "base/timer.h"

static struct ticket *ticket_of(struct list *link)
{
    return CONTAINER_OF(link, struct ticket, link);
}

static size_t load_of(const struct party *party)
{
    return party->granted > party->running ? party->granted : party->running;
}

static size_t equal_share(const struct admission *admission)
{
    size_t share = admission->options.places / admission->options.parties;
    return share ? share : 1;
}

/* The places that a party past its share may take. */
static size_t unreserved(const struct admission *admission)
{
    size_t places = admission->options.places;
    return admission->options.parties > 1 ? places - (places + 3) / 4 : places;
}

size_t admission_largest_ticket(const struct admission *admission)
{
    return unreserved(admission) ? unreserved(admission) : 1;
}

static bool has_room(const struct admission *admission, const struct party *party, size_t places)
{
    bool is_within_share = load_of(party) + places <= equal_share(admission);
    return admission->used + places <=
           (is_within_share ? admission->options.places : unreserved(admission));
}

static void set_load(struct admission *admission, struct party *party, size_t granted,
                     size_t running)
{
    size_t before = load_of(party);
    party->granted = granted;
    party->running = running;
    admission->used = admission->used - before + load_of(party);
    if (load_of(party) < before && admission->waiting)
        timer_start(admission->timer, 0);
}

static void grant(struct admission *admission, struct party *party, struct ticket *ticket)
{
    ticket->party = party;
    ticket->is_granted = true;
    set_load(admission, party, party->granted + ticket->places, party->running);
}

void admission_leave(struct admission *admission, struct ticket *ticket)
{
    struct party *party = take_pointer(&ticket->party);
    if (!party)
        return;
    if (ticket->is_granted) {
        set_load(admission, party, party->granted - ticket->places, party->running);
        return;
    }
    list_remove(&ticket->link);
    admission->waiting--;
    if (--party->waiting == 0)
        list_remove(&party->link);
    /* The ticket behind it may be a smaller one. */
    timer_start(admission->timer, 0);
}

static bool grant_next(struct admission *admission)
{
    struct party *chosen = NULL;
    LIST_EACH(link, &admission->parties) {
        struct party *party = CONTAINER_OF(link, struct party, link);
        if (has_room(admission, party, ticket_of(party->line.next)->places) &&
            (!chosen || load_of(party) < load_of(chosen)))
            chosen = party;
    }
    if (!chosen)
        return false;
    list_remove(&chosen->link);
    list_append(&admission->parties, &chosen->link);
    struct ticket *ticket = ticket_of(chosen->line.next);
    admission_leave(admission, ticket);
    grant(admission, chosen, ticket);
    ticket->on_verdict(ticket, TICKET_GRANTED);
    return true;
}

static void refuse(struct admission *admission, struct ticket *ticket,
                   enum verdict_on_ticket verdict)
{
    admission_leave(admission, ticket);
    ticket->on_verdict(ticket, verdict);
}

static void shed_one(struct admission *admission)
{
    struct party *longest = CONTAINER_OF(admission->parties.next, struct party, link);
    LIST_EACH(link, &admission->parties) {
        struct party *party = CONTAINER_OF(link, struct party, link);
        if (party->waiting + load_of(party) > longest->waiting + load_of(longest))
            longest = party;
    }
    bool is_greedy = admission->options.parties > 1 &&
                     longest->waiting + load_of(longest) > equal_share(admission);
    refuse(admission, ticket_of(longest->line.previous),
           is_greedy ? TICKET_OVER_SHARE : TICKET_QUEUE_FULL);
}

static struct ticket *oldest_ticket(const struct admission *admission)
{
    struct ticket *oldest = NULL;
    LIST_EACH(link, &admission->parties) {
        struct ticket *first = ticket_of(CONTAINER_OF(link, struct party, link)->line.next);
        if (!oldest || first->since_ms < oldest->since_ms)
            oldest = first;
    }
    return oldest;
}

static void review(void *owner)
{
    struct admission *admission = owner;
    while (grant_next(admission))
        continue;
    while (admission->waiting > admission->options.queue)
        shed_one(admission);
    timer_stop(admission->timer);

    struct ticket *oldest = oldest_ticket(admission);
    if (!oldest)
        return;
    double left_ms = oldest->since_ms + admission->options.patience_ms - clock_steady_ms();
    if (left_ms > 0)
        timer_start(admission->timer, ceil(left_ms));
    else
        refuse(admission, oldest, TICKET_TIMED_OUT); /* which asks for another review */
}

bool admission_enter(struct admission *admission, struct party *party, struct ticket *ticket)
{
    ticket->since_ms = clock_steady_ms();
    if (!admission->waiting && has_room(admission, party, ticket->places)) {
        grant(admission, party, ticket);
        return true;
    }
    ticket->party = party;
    ticket->is_granted = false;
    list_append(&party->line, &ticket->link);
    if (party->waiting++ == 0)
        list_append(&admission->parties, &party->link);
    admission->waiting++;
    timer_start(admission->timer, 0);
    return false;
}

void admission_set_running(struct admission *admission, struct party *party, size_t running)
{
    set_load(admission, party, party->granted, running);
}

void party_init(struct party *party)
{
    *party = (struct party){0};
    list_init(&party->link);
    list_init(&party->line);
}

bool admission_init(struct admission *admission, uv_loop_t *loop,
                    const struct admission_options *options)
{
    *admission = (struct admission){*options, timer_new(loop, review, admission)};
    list_init(&admission->parties);
    return admission->timer;
}

void admission_destroy(struct admission *admission)
{
    timer_free(admission->timer);
}
