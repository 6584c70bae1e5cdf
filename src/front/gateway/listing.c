#include "front/gateway/listing.h"

#include "base/emit.h"
#include "catalog/lookup.h"

/* Claude Code cuts a tool's description, and a server's instructions, at this many characters. */
#define MAX_TEXT_LENGTH 2048

#define JSON(...) #__VA_ARGS__

static const char instructions[] =
    "hutch gives you the tools of the servers below as a TypeScript API. For any task that one of "
    "them could help with, call `search` to get the functions' declarations, then `execute` to run "
    "one program that calls them. Each line has a namespace, its main functions and its purpose:\n";

static const char search_description[] =
    "Finds functions that `execute` can call, in every namespace, and gives their TypeScript "
    "declarations. Describe one action in a few words. An exact name gives that function in full, "
    "a namespace's name lists its functions, and * lists the namespaces.";

static const char execute_description[] =
    "Runs JavaScript or TypeScript in a sandbox. Write the body of an async function, call "
    "`await sdk.<namespace>.<function>({...})`, and `return` only what you need: nothing else but "
    "console output reaches you. Chain, loop and filter in one program. Calls in one Promise.all "
    "run together, and the user approves them together.\n"
    "A call gives its data, parsed if it is JSON, or throws. If a result's type is unknown, return "
    "a small sample first. Return image blocks to see them. Nothing is kept between runs without "
    "`session`, but `await hutch.result(runId)` gives all of a value that was cut.";

static const char resume_description[] =
    "Collects the outcome of a run that was slow, or that waited for a person's approval. It "
    "cannot approve anything.";

/* clang-format off */
static const char search_rest[] = JSON(
    "inputSchema":{"type":"object","properties":{"query":{"type":"string"},
    "limit":{"type":"integer","minimum":1}},"required":["query"]},
    "annotations":{"readOnlyHint":true});

static const char execute_rest[] =
    "\"inputSchema\":{\"type\":\"object\",\"properties\":{\"code\":{\"type\":\"string\","
    "\"description\":\"It is not Node: no subprocesses or environment, and files, fetch and npm "
    "packages only if configured. Timers, URL, Buffer, crypto, Intl and node:path, util, stream and "
    "zlib work. Calls that are not awaited go on after the return, and an unhandled rejection fails "
    "the run. Integers past 2^53 arrive as BigInt. Types are not checked.\"}," JSON(
    "session":{"type":"string","description":
    "Any short name. Runs that give the same one share their top-level variables, as in a notebook."},
    "retryOf":{"type":"string","description":
    "The id of a failed run. Its writes are not sent again, but give their recorded results."
    }},"required":["code"]});

static const char resume_rest[] = JSON(
    "inputSchema":{"type":"object","properties":{"runId":{"type":"string"}},"required":["runId"]});
/* clang-format on */

static void append_tool(struct buf *out, const char *name, const char *description,
                        const char *rest)
{
    emit_item(out);
    buf_append_char(out, '{');
    emit_text_field(out, "name", name);
    emit_text_field(out, "description", description);
    buf_printf(out, ",%s}", rest);
}

/* The API gets the room that the rest of the text leaves. */
static void describe_execute(struct buf *out, const struct view *view,
                             const struct regional *regional)
{
    static const char index_heading[] =
        "Use `search` for a function's declaration before you call it. The namespaces:\n";
    buf_printf(out, "%s The time zone is %s, the locale %s.\n", execute_description,
               *regional->time_zone ? regional->time_zone : "UTC",
               *regional->locale ? regional->locale : "en-US");
    AUTO_BUF struct buf api = {0};
    if (!lookup_overview(&api, view, MAX_TEXT_LENGTH - out->size - sizeof index_heading))
        buf_append_text(out, index_heading);
    buf_append_buf(out, &api);
}

void listing_append(struct buf *out, const struct view *view, const struct regional *regional)
{
    AUTO_BUF struct buf description = {0};
    describe_execute(&description, view, regional);
    append_tool(out, "search", search_description, search_rest);
    append_tool(out, "execute", buf_text(&description), execute_rest);
    append_tool(out, "resume", resume_description, resume_rest);
    out->failed |= description.failed;
}

void listing_append_instructions(struct buf *out, const struct view *view)
{
    buf_append_text(out, instructions);
    lookup_index(out, view, MAX_TEXT_LENGTH - sizeof instructions);
}
