#include "front/gateway/listing.h"

#include "base/emit.h"
#include "catalog/lookup.h"

/* Leaves room for the JSON-RPC envelope, and for what the modern era adds to a result. */
#define MAX_LISTING_BYTES 5650

#define JSON(...) #__VA_ARGS__

static const char search_description[] =
    "Finds functions that `execute` can call, and gives their TypeScript declarations. Describe "
    "one action in a few words. An exact name gives that function in full, and a namespace's name "
    "lists its functions.";

static const char execute_description[] =
    "Runs JavaScript or TypeScript in a fresh sandbox. Write the body of an async function, call "
    "`await sdk.<namespace>.<function>({...})`, and `return` only what you need: nothing else but "
    "console output reaches you. Chain, loop, filter and use Promise.all in one program rather "
    "than running many.\n"
    "- A call gives its data, already parsed if it is JSON, and throws if the tool fails. If a "
    "result's type is unknown, return a small sample first. Return image blocks to see them.\n"
    "- Nothing is kept between runs without `session`. Await every call: timers do not outlive the "
    "return, and an "
    "unhandled rejection fails the run. Integers past 2^53 arrive as BigInt.\n"
    "- It is not Node: no npm packages, subprocesses or environment, and files and fetch only if "
    "configured. Timers, URL, Buffer, crypto, Intl and node:path, util, stream and zlib work. "
    "Types are not checked. Tight loops are slow.";

static const char resume_description[] =
    "Collects the outcome of a run that was slow, or that waited for a person's approval. It "
    "cannot approve anything.";

/* clang-format off */
static const char search_rest[] = JSON(
    "inputSchema":{"type":"object","properties":{"query":{"type":"string"},
    "limit":{"type":"integer","minimum":1}},"required":["query"]},
    "annotations":{"readOnlyHint":true});

static const char execute_rest[] = JSON(
    "inputSchema":{"type":"object","properties":{"code":{"type":"string"},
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

static void append_tools(struct buf *out, const struct regional *regional, const char *heading,
                         const char *api)
{
    AUTO_BUF struct buf description = {0};
    buf_printf(&description, "%s The time zone is %s, the locale %s.\n%s%s", execute_description,
               *regional->time_zone ? regional->time_zone : "UTC",
               *regional->locale ? regional->locale : "en-US", heading, api);
    buf_append_text(out, "{\"tools\":[");
    append_tool(out, "search", search_description, search_rest);
    append_tool(out, "execute", buf_text(&description), execute_rest);
    append_tool(out, "resume", resume_description, resume_rest);
    buf_append_text(out, "]}");
    out->failed = out->failed || description.failed;
}

void listing_append(struct buf *out, const struct view *view, const struct regional *regional)
{
    static const char index_heading[] =
        "\nUse `search` for a function's declaration before you call it. The namespaces:\n";
    AUTO_BUF struct buf frame = {0}, api = {0};
    append_tools(&frame, regional, index_heading, "");
    bool is_whole = lookup_overview(&api, view, MAX_LISTING_BYTES - frame.size);
    append_tools(out, regional, is_whole ? "\n" : index_heading, buf_text(&api));
    out->failed = out->failed || frame.failed || api.failed;
}
