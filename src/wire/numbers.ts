/*
 * Every number that both the supervisor and the guest's TypeScript must know. This file is valid in
 * both languages, so it may hold only enums and comments. C includes it through wire/numbers.h.
 */

export enum frame_kind {
    /* To a worker. */
    FRAME_SETUP = 1,  /* the first frame. bytes: a struct worker_setup, then past clock readings */
    FRAME_START = 2,  /* json: the run's settings and namespaces; bytes: its code */
    FRAME_SETTLE = 3, /* id: a call; the value is its result, or with FRAME_IS_ERROR its error */
    FRAME_REPLY = 4,  /* as FRAME_SETTLE, for a blocking call, FRAME_LIST, _SCHEMA or _CODE */
    FRAME_TICK = 5,   /* the delay that FRAME_IDLE asked for is over */
    FRAME_FINISH = 6, /* after FRAME_RETURNED: drop the work that is left, and send FRAME_DONE */

    /* From a worker. */
    FRAME_READY = 16,  /* confined and warm; id: frames read since the last; target: its CPU µs */
    FRAME_BROKEN = 17, /* bytes: why it could not be confined */
    FRAME_LIST = 18,   /* target: a namespace whose functions it waits for */
    FRAME_CALL = 19,   /* id: for the answer to quote; target: a function; the value: its input */
    FRAME_LOG = 20,    /* target: a log_level; bytes: the text; json: the arguments, if asked for */
    FRAME_IDLE = 21,   /* id: frames handled so far; target: ms to its next timer, or FRAME_NEVER */
    FRAME_USAGE = 22,  /* id: log lines dropped; target: most memory used, in KiB */
    FRAME_DONE = 23,   /* the value is the result, or with FRAME_IS_ERROR what was thrown */
    FRAME_OUT_OF_MEMORY = 24,
    FRAME_NEEDS_FLAVOR = 25, /* target: the flavor of worker that can read this code */
    FRAME_CLOCK = 26,        /* bytes: the readings of its clock since the last FRAME_CLOCK */
    FRAME_SCHEMA = 27,       /* target: a function whose input schema it waits for, as bytes */
    FRAME_RETURNED = 28,     /* the program has returned, but work is left; target: a pending_work */
    FRAME_LEFTOVERS = 29,    /* just before FRAME_DONE. json: the result's `dropped` and `unread` */
    FRAME_CODE = 30,         /* target: a function whose provider has code that it waits for */

    /*
     * Dynamic workers, whose side of this is guest/workers/rpc/protocol.ts. A message's JSON is
     * `[references, invocation, operation, payload, settings]`: loader/peer.h has the details.
     */
    FRAME_REQUEST = 32, /* a message. id: for the answer. target: a handle; or to it, an export */
    FRAME_ANSWER = 33,  /* a message. id: the request */
    FRAME_CANCEL = 34,  /* id: a request whose answer is no longer wanted */
    FRAME_RELEASE = 35, /* target: a handle that it gives up; or to it, an export that none holds */
    FRAME_LOAD = 36,    /* a message with a worker's code. target: the number that it is to have */
    FRAME_INVOKE = 37,  /* a request to an entrypoint. target: a worker's number, or 0 for itself */
    FRAME_UNLOAD = 38,  /* target: a worker that it gives up; or to it, one that it should */
    FRAME_STARTED = 39, /* its modules have run; or with FRAME_IS_ERROR, bytes: why not */
    FRAME_ENTER = 40,   /* id: the invocation that its CPU time is now spent on */
    FRAME_LEAVE = 41,   /* id: an invocation that is over; json: what its tails are to be told */
    FRAME_EXPIRE = 42,  /* to it. id: an invocation that must end now */
    FRAME_MODULE = 43,  /* bytes: a file that it waits for; with target 1, a package */

    FRAME_KIND_COUNT = 64,
};

export enum frame_flag {
    FRAME_IS_ERROR = 1, /* on a FRAME_CALL: its input is refused, and the bytes say why */
    FRAME_IS_TAGGED = 2,
    FRAME_IS_BLOCKING = 4,
    FRAME_HAS_BYTES = 8, /* tells empty bytes from none */
    FRAME_AWAITS_START = 16, /* on a FRAME_DONE in a session: the worker can serve another run */
};

/* What keeps a program going after it has returned. */
export enum pending_work {
    PENDING_CALLS,  /* waited for only while calls keep settling */
    PENDING_TIMERS, /* waited for until the run's time is up */
};

/* How a guest calls a function of a namespace's list. */
export enum function_flag {
    FUNCTION_POSITIONAL = 1,     /* its input is the array of all its arguments */
    FUNCTION_CLONES = 2,         /* its input and result keep their structured-clone types */
    FUNCTION_CHECKED = 4,        /* it has an input schema, whose keys and types the guest checks */
    FUNCTION_CHECKED_FULLY = 8,  /* and the guest checks the schema's other keywords too */
    FUNCTION_GIVES_CONTENT = 16, /* the bytes of its result or error are the JSON of `$content` */
    FUNCTION_BUILT_IN = 32,      /* the global `hutch` calls it, and its namespace lacks it */
};

/* What a FRAME_REQUEST asks of an object. guest/workers/rpc/protocol.ts has the payloads. */
export enum rpc_operation {
    OPERATION_FETCH,
    OPERATION_CALL,
    OPERATION_GET,
    OPERATION_READ, /* the next chunk of a stream */
    OPERATION_COUNT,
};

export enum log_level {
    LOG_LEVEL_LOG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARN,
    LOG_LEVEL_ERROR,
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_COUNT,
};

/* What a zygote has loaded. Heavy parts have zygotes of their own, so plain runs do not pay. */
export enum flavor {
    FLAVOR_PLAIN,
    FLAVOR_TYPESCRIPT,
    FLAVOR_WORKERS,
    FLAVOR_COUNT,
};
