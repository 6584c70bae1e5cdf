/*
 * The one interface between the broker and a source of capabilities. A provider is a namespace of
 * functions: an MCP server, a group of host functions, the workspace. It embeds this struct, and
 * outlives every run that was given it. Everything here happens on the loop's thread.
 */
#pragma once

#include "base/list.h"
#include "catalog/catalog.h"
#include "run/journal/digest.h"

struct call;
struct oauth;
struct observed;
struct provider;

/* A worker's request for a package's code. That is too large to journal, so a replay asks again. */
struct code_request {
    /* Once, now or later, with one of the two. ERROR_CONFLICT if the code is no longer the same. */
    void (*on_code)(struct code_request *request, struct value code, const struct error *error);
    void *data; /* the provider's own */
};

struct provider_ops {
    /* Starts a call, and settles it exactly once, now or later, unless it is cancelled first. */
    void (*call)(struct provider *provider, struct call *call);
    /* The run no longer wants the call. Forget it: it must not be touched after this returns. */
    void (*cancel)(struct provider *provider, struct call *call);
    /* Optional: someone waits for the catalog, so a provider that is down may try again. */
    void (*wanted)(struct provider *provider);
    /* Frees a provider that the supervisor owns. No call is open by then. */
    void (*close)(struct provider *provider);
    /* The size of what call_run_state gives, and optionally its destructor. */
    size_t run_state_size;
    void (*free_run_state)(struct provider *provider, void *state);
    /* Optional, both or neither. `json` is valid, and comes from the worker. */
    void (*load_code)(struct provider *provider, struct code_request *request, struct span json);
    void (*cancel_code)(struct provider *provider, struct code_request *request);
};

enum exposure {
    EXPOSE_IN_SDK,    /* as `sdk.<ident>`, and as a global */
    EXPOSE_AS_MODULE, /* to imports and to the guest's own built-ins, by `name` */
};

/* How much of a function's input schema the guest enforces, before a call is approved or sent. */
enum input_check {
    CHECK_NOTHING,
    CHECK_KEYS_AND_TYPES,
    CHECK_EVERYTHING,
};

enum provider_state {
    PROVIDER_STARTING,
    PROVIDER_UP,
    PROVIDER_DOWN,
};

struct provider {
    /* Set by the provider before provider_init, and borrowed from it. */
    const struct provider_ops *ops;
    enum exposure exposure;
    const char *name;          /* "my-files", "ws:git" */
    const char *ident;         /* "my_files"; for a module, the same as its name */
    const char *about;         /* for the model to read; may be NULL */
    struct observed *observed; /* the return types that it has learned; may be NULL */
    struct oauth *oauth;       /* for a front to start a sign-in; NULL if it uses no OAuth */
    bool is_quiet;             /* its failures are not logged. A front may set this */
    bool replaces_global;      /* it takes its global name even from a standard global */
    bool is_inert;             /* it reaches nothing outside the run, so every token has it */
    bool gives_content;        /* the bytes of a result are the JSON of its `$content` */
    enum input_check input_check;

    /* Changed only by the functions below. */
    char identity[DIGEST_SIZE]; /* a digest of what it starts or points to; "" if that is nothing */
    char target[256];           /* the same in words, for the person who approves a call */
    enum provider_state state;
    struct catalog *catalog; /* the last good one; NULL until there is one */
    /* Until then, one from an earlier process, or NULL. It may be shown, but no run may use it. */
    struct catalog *remembered;
    bool refreshing;   /* `catalog` is known to be out of date, and the next one is moments away */
    char problem[512]; /* why it is down */
    double since_ms;   /* when it was made, or last began a refresh or got its first catalog */
    struct list watchers;
};

void provider_init(struct provider *provider);
void provider_destroy(struct provider *provider);
/*
 * Says what the provider acts on, so that no approval, grant or recorded result passes to another
 * provider of the same name. `exact` is kept only as a digest, and `shown` must hold no secret.
 */
MUST_USE bool provider_identify(struct provider *provider, struct span exact, struct span shown);

/* Marks it as up, and takes the reference to a sealed catalog. NULL keeps the present catalog. */
void provider_publish(struct provider *provider, struct catalog *catalog);
/* Marks it as down, with its catalog kept. Guests and models will read `problem`: no secrets. */
void provider_fail(struct provider *provider, const char *problem);
/* For a provider whose start was delayed: its time to list its tools counts from now. */
void provider_start_late(struct provider *provider);
/* Marks it as starting again. If it has no catalog, runs that need one will wait. */
void provider_restarting(struct provider *provider);
/* Marks its catalog as out of date. Runs that need it wait, so publish or fail within seconds. */
void provider_refreshing(struct provider *provider);
/* Sets `remembered`, taking the reference. */
void provider_remember(struct provider *provider, struct catalog *catalog);

/* The catalog for listings and searches, which should not wait. NULL if nothing is known. */
static inline struct catalog *provider_known_catalog(const struct provider *provider)
{
    return provider->catalog ? provider->catalog : provider->remembered;
}

/* Told after each provider_publish and provider_fail. End it with list_remove(&watcher->link). */
struct provider_watcher {
    struct list link;
    void (*on_change)(struct provider_watcher *watcher);
};

void provider_watch(struct provider *provider, struct provider_watcher *watcher);
/* Says that the catalog is needed. True if a first or a newer one is worth waiting for. */
bool provider_must_wait(struct provider *provider);

/* What a provider can ask of a call, and do with it. All that it gets lasts until the call ends. */

struct run_request;

const struct tool *call_tool(const struct call *call);
/* The JSON is valid, on one line, and repeats no key. It is empty if there was no argument. */
struct value call_input(const struct call *call);
/* The run's caps, tenant, policy and providers. */
const struct run_request *call_request(const struct call *call);
const char *call_run_id(const struct call *call);
uint32_t call_seq(const struct call *call);
/* Milliseconds until the run's time is up. */
double call_time_left(const struct call *call);

/* A place for the provider's own record of the call. */
void call_set_data(struct call *call, void *data);
void *call_data(const struct call *call);
/* Zeroed memory that this provider keeps for the rest of the run. NULL if memory ran out. */
void *call_run_state(struct call *call);

/* An exception for the guest. Only `message` is needed. */
struct call_error {
    const char *name; /* "Error" if NULL */
    struct span message;
    const char *code; /* such as "ENOENT" */
    const char *path;
    struct span data;    /* JSON */
    bool is_in_doubt;    /* the call may have taken effect even so, so a retry must not repeat it */
    struct span reason;  /* why a person rejected the call */
    struct span content; /* the JSON of its `$content`, from a provider that `gives_content` */
    int status;          /* of an HTTP response; or 0 */
};

/* Appends the error as the guest gets it, without its `content`. */
void call_error_emit(struct buf *json, const struct call_error *error);

struct call_progress {
    double progress;
    double total; /* 0 if unknown */
    struct span message;
};

/* These end the call. No other call is started or cancelled from inside them. */

/* The JSON must be valid. Both parts are copied. */
void call_resolve(struct call *call, struct value result);
void call_reject(struct call *call, const struct call_error *error);
/* call_reject with a host's error: an optional JSON string, and {name?, code?, path?, data?}. */
void call_reject_json(struct call *call, struct span message, struct span details);
/* call_reject with a name and a formatted message. */
void call_fail(struct call *call, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
/* The result is, or would be, past maxOutputBytes: this ends the run. */
void call_overflow(struct call *call);

void call_report_progress(struct call *call, const struct call_progress *progress);

/*
 * While a provider has a person asked about a call, it suspends the call: the run's clock stops,
 * and the wait is no stall. The provider must bound the wait by the run's approvalTimeoutMs. Ending
 * the call ends the suspension too.
 */
void call_set_suspended(struct call *call, bool is_suspended);
