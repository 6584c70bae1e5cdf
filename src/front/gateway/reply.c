#include "front/gateway/reply.h"

#include <inttypes.h>

#include "base/cut.h"
#include "base/emit.h"
#include "base/members.h"
#include "base/utf8.h"
#include "front/gateway/value_shape.h"
#include "mcp/content.h"
#include "mcp/media.h"
#include "providers/results.h"
#include "run/leftovers.h"

/* In characters. The value, the logs and the unread content share what the notes leave over. */
#define REPLY_ROOM 24000
#define LEAST_LOG_ROOM 4000
#define LEAST_UNREAD_ROOM 4000
#define DROPPED_ROOM 2000
#define MESSAGE_ROOM 6000
#define STACK_ROOM 1000
#define CALLS_ROOM 4000
#define INPUT_ROOM 200
#define NOTE_ROOM 700

enum reply_part {
    PART_MAIN,
    PART_UNREAD,
    PART_LOGS,
    PART_NOTES,
    PART_COUNT,
};

struct reply {
    struct buf parts[PART_COUNT];
    struct media media;
    bool is_error;
};

void reply_with(struct mcp_request *request, const struct buf *result)
{
    if (result->failed)
        mcp_request_fail(request, JSONRPC_INTERNAL_ERROR, "out of memory");
    else
        mcp_request_reply(request, buf_span(result));
}

/* Models' APIs refuse half a surrogate pair. U+FFFD takes the same three bytes. */
static void replace_half_surrogates(struct buf *text)
{
    for (size_t at = 0; at + 2 < text->size; at++)
        if (text->data[at] == '\xED' && (unsigned char)text->data[at + 1] >= 0xA0)
            memcpy(text->data + at, "\xEF\xBF\xBD", 3);
}

static void append_text_block(struct buf *out, struct buf *text)
{
    replace_half_surrogates(text);
    emit_item(out);
    buf_append_text(out, "{\"type\":\"text\"");
    emit_string_field(out, "text", buf_span(text));
    buf_append_char(out, '}');
}

/* Frees the reply's buffers. */
static void send_parts(struct mcp_request *request, struct reply *reply)
{
    AUTO_BUF struct buf json = {.failed = reply->media.blocks.failed};
    buf_append_text(&json, "{\"content\":[");
    for (enum reply_part part = 0; part < PART_COUNT; part++) {
        if (part == PART_MAIN || reply->parts[part].size)
            append_text_block(&json, &reply->parts[part]);
        json.failed = json.failed || reply->parts[part].failed;
        buf_free(&reply->parts[part]);
    }
    buf_append(&json, buf_span(&reply->media.blocks));
    buf_free(&reply->media.blocks);
    buf_append_text(&json, reply->is_error ? "],\"isError\":true}" : "]}");
    reply_with(request, &json);
}

void reply_text(struct mcp_request *request, const struct buf *text)
{
    struct reply reply = {.parts[PART_MAIN].failed = text->failed};
    cut_text(&reply.parts[PART_MAIN], buf_span(text), REPLY_ROOM);
    send_parts(request, &reply);
}

void reply_error(struct mcp_request *request, const char *message)
{
    struct reply reply = {.is_error = true};
    buf_printf(&reply.parts[PART_MAIN], "Error: %s", message);
    send_parts(request, &reply);
}

void reply_still_running(struct mcp_request *request, const char *run_id)
{
    struct reply reply = {0};
    buf_printf(&reply.parts[PART_MAIN],
               "Run %s is still running. Do not execute it again: call resume with "
               "{\"runId\":\"%s\"} to wait for its outcome.",
               run_id, run_id);
    send_parts(request, &reply);
}

void reply_still_asking(struct mcp_request *request, const char *run_id)
{
    struct reply reply = {0};
    buf_printf(&reply.parts[PART_MAIN],
               "Run %s is pending. It has not finished, and you cannot approve it: a form is open "
               "for the user. Do not execute it again: call resume with {\"runId\":\"%s\"} to wait "
               "for their answer and the outcome.",
               run_id, run_id);
    send_parts(request, &reply);
}

typedef bool call_test(const struct call_record *call);

static bool took_effect(const struct call_record *call)
{
    return !call->is_read_only && call->outcome == CALL_SUCCEEDED;
}

static bool may_have_taken_effect(const struct call_record *call)
{
    return call->has_effects && (call->outcome == CALL_UNFINISHED || call->is_in_doubt);
}

static bool only_read(const struct call_record *call)
{
    return call->is_read_only && call->outcome == CALL_SUCCEEDED;
}

static bool was_rejected(const struct call_record *call)
{
    return call->decision == DECISION_REJECTED;
}

static bool was_replayed(const struct call_record *call)
{
    return call->decision == DECISION_REPLAYED;
}

static bool waits(const struct call_record *call)
{
    return call->wait != WAIT_NONE;
}

/* Appends the heading and a line for each call that passes the test, if any does. */
static size_t list_calls(struct buf *out, const struct run_result *result, call_test *test,
                         const char *heading, size_t room)
{
    size_t count = 0, left_out = 0, end = out->size + room;
    LIST_EACH(link, &result->calls) {
        const struct call_record *call = CONTAINER_OF(link, struct call_record, link);
        if (!test(call))
            continue;
        if (count++ == 0)
            buf_printf(out, "%s%s", out->size ? "\n\n" : "", heading);
        if (out->size > end) {
            left_out++;
            continue;
        }
        buf_printf(out, "\n- %.*s(", SPAN_ARGS(utf8_prefix(span_of(call->fn), INPUT_ROOM)));
        cut_json(out, call->input.json, INPUT_ROOM);
        buf_append_text(out, call->decision == DECISION_REPLAYED ? ") (replayed)" : ")");
    }
    if (left_out)
        buf_printf(out, "\n- and %zu more", left_out);
    return count;
}

static void list_unfinished(struct buf *out, const struct run_result *result)
{
    list_calls(
        out, result, may_have_taken_effect,
        "Calls that were sent and never answered, and so may have taken effect:", CALLS_ROOM / 2);
}

static void write_failure(struct buf *out, const struct run_result *result)
{
    const struct run_error *error = &result->error;
    cut_text(out, error->name.size ? buf_span(&error->name) : SPAN("Error"), CUT_LEAST_ROOM);
    buf_append_text(out, ": ");
    cut_text(out, buf_span(&error->message), MESSAGE_ROOM);
    if (error->line)
        buf_printf(out, "\nAt line %" PRId64 ", column %" PRId64 ".", error->line, error->column);
    if (result->status == RUN_LIMIT)
        buf_printf(out, "\nThe run hit its %s limit.", run_limit_name(result->limit));
    /* With one frame, the stack says no more than the line does. */
    const char *frame = strstr(buf_text(&error->stack), "    at ");
    if (frame && strstr(frame + 1, "    at ")) {
        buf_append_char(out, '\n');
        cut_text(out, span_of(frame), STACK_ROOM);
    }

    size_t effects =
        list_calls(out, result, took_effect, "Calls that had already taken effect:", CALLS_ROOM);
    list_unfinished(out, result);
    list_calls(out, result, only_read, "Calls that only read:", CALLS_ROOM / 8);
    bool can_be_retried =
        result->status != RUN_ABORTED && !span_is(buf_span(&error->name), "RetryConflict");
    if (effects && can_be_retried)
        buf_printf(
            out,
            "\n\nEither write a program for the rest of the work, or execute the corrected "
            "program with {\"retryOf\":\"%s\"}: the calls that took effect are then answered "
            "from the record, and reads are sent again.",
            result->id);
}

static void write_pending(struct buf *out, const struct run_result *result, const char *command)
{
    buf_printf(out, "Run %s is pending. It has not finished, and you cannot approve it.",
               result->id);
    list_calls(out, result, waits, "These calls wait for a person's approval:", CALLS_ROOM);
    list_calls(out, result, took_effect, "Calls that have already taken effect:", CALLS_ROOM);
    if (command)
        buf_printf(out, "\n\nAsk the user to run `%s %s` in a terminal.", command, result->id);
    else
        buf_append_text(out, "\n\nAsk the user to approve them on the hutch server's Runs page.");
    buf_printf(
        out,
        " Once they have, call resume with {\"runId\":\"%s\"}. Do not execute the program again.",
        result->id);
}

static void write_logs(struct buf *out, const struct run_result *result)
{
    LIST_EACH(link, &result->logs) {
        const struct log_entry *entry = CONTAINER_OF(link, struct log_entry, link);
        buf_append_text(out, out->size ? "\n" : "Logs:\n");
        if (entry->level != LOG_LEVEL_LOG)
            buf_printf(out, "[%s] ", log_level_name(entry->level));
        buf_append(out, entry->text);
    }
    if (result->stats.logs_dropped)
        buf_printf(out, "%s[%" PRIu64 " more log lines were dropped]", out->size ? "\n" : "",
                   result->stats.logs_dropped);
}

static void list_dropped(struct buf *out, const struct run_result *result)
{
    AUTO_BUF struct buf list = {0};
    leftovers_list_dropped(&list, result->leftovers, "\n- ", "");
    if (!list.size)
        return;
    buf_printf(out,
               "%sDropped when the run ended (await what must finish):", out->size ? "\n\n" : "");
    cut_text(out, buf_span(&list), DROPPED_ROOM);
}

static void write_unread(struct buf *out, struct media *media, const struct run_result *result)
{
    struct span item, block, unread = scan_member(result->leftovers, "unread");
    for (struct scan_cursor at = scan_enter(unread); scan_next_item(&at, &item);) {
        buf_append_text(out, out->size ? "\n\n" : "");
        struct span fn = SPAN_NONE, content = SPAN_NONE;
        MEMBERS_PICK(item, MEMBER("fn", &fn), MEMBER("content", &content));
        scan_string(fn, out);
        buf_append_text(out, " also sent this, as the $content that the program did not read:");
        struct scan_cursor blocks = scan_enter(content);
        while (scan_next_item(&blocks, &block)) {
            buf_append_char(out, '\n');
            if (!scan_string(mcp_block_text(block), out))
                media_lift(media, block, out);
        }
    }
}

/* Appends the value in full. True if it is a string, which is shown as its text. */
static bool write_value(struct buf *out, struct media *media, struct span json)
{
    if (scan_string(json, out))
        return true;
    media_lift(media, json.size ? json : SPAN("null"), out);
    return false;
}

static size_t length_of(const struct buf *text, size_t most)
{
    return cut_length(buf_span(text), most);
}

static void write_cut_note(struct buf *out, const struct run_result *result, bool is_value_cut,
                           const struct service_client *client)
{
    buf_printf(out, "%sThis reply of run %s was cut to %d characters.", out->size ? "\n\n" : "",
               result->id, REPLY_ROOM);
    if (is_value_cut) {
        buf_append_text(out, " The value is ");
        value_shape_append(out, result->value.json);
        buf_append_char(out, '.');
    }
    if (is_value_cut && results_keep(client->service->supervisor->results, client->defaults.tenant,
                                     result->id, result->value.json))
        buf_printf(
            out,
            " In a later program, `await hutch.result(\"%s\")` gives all of it, with no call "
            "made again: filter or summarise that.",
            result->id);
    else
        buf_append_text(out, " Filter or summarise in the program.");
}

void reply_result(struct mcp_request *request, const struct run_result *result,
                  const struct gateway_options *options, bool must_finish)
{
    struct reply reply = {
        .media.takes_audio = mcp_request_revision(request) > MCP_2024_11_05,
        .is_error = result->status != RUN_OK && (must_finish || result->status != RUN_PENDING),
    };
    struct buf *first = &reply.parts[PART_MAIN], *notes = &reply.parts[PART_NOTES];
    AUTO_BUF struct buf value = {0}, logs = {0}, unread = {0};
    bool is_text =
        result->status == RUN_OK && write_value(&value, &reply.media, result->value.json);
    write_logs(&logs, result);
    write_unread(&unread, &reply.media, result);

    if (result->status == RUN_PENDING) {
        write_pending(first, result, options->approve_command);
    } else if (reply.is_error) {
        write_failure(first, result);
    } else {
        list_unfinished(notes, result);
        list_calls(notes, result, was_replayed, "Calls that were not sent again:", CALLS_ROOM / 4);
        list_calls(notes, result, was_rejected, "Calls that were not approved:", CALLS_ROOM / 4);
    }
    list_dropped(notes, result);
    if (options->reload && *options->reload->problem.message)
        buf_printf(notes, "%sTell the user: %s", notes->size ? "\n\n" : "",
                   options->reload->problem.message);

    size_t room = REPLY_ROOM - NOTE_ROOM - length_of(notes, REPLY_ROOM / 2);
    size_t for_logs = length_of(&logs, LEAST_LOG_ROOM);
    size_t for_unread = length_of(&unread, LEAST_UNREAD_ROOM);
    bool is_value_cut =
        result->status == RUN_OK && !value.failed &&
        (is_text ? cut_text : cut_json)(first, buf_span(&value), room - for_logs - for_unread);
    room -= length_of(first, room);
    /* The longest report of a failure leaves less than the least rooms, but still some thousands.
     */
    if (for_unread > room / 2)
        for_unread = room / 2;
    bool is_cut = cut_text(&reply.parts[PART_LOGS], buf_span(&logs), room - for_unread);
    room -= length_of(&reply.parts[PART_LOGS], room);
    is_cut |= cut_text(&reply.parts[PART_UNREAD], buf_span(&unread), room);
    first->failed |= value.failed || unread.failed;
    if (is_cut || is_value_cut)
        write_cut_note(notes, result, is_value_cut, &options->client);
    send_parts(request, &reply);
}
