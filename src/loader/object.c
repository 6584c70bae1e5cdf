#include "loader/object.h"

#include <math.h>

#include "base/emit.h"
#include "base/members.h"

struct object *object_retain(struct object *object)
{
    if (object)
        object->references++;
    return object;
}

void object_release(struct object *object)
{
    if (object && --object->references == 0)
        object->type->destroy(object);
}

void object_request(struct object *object, struct request *request, const struct message *message)
{
    request->on_cancel = NULL;
    /* If the answer comes at once, its callback may release the caller's reference. */
    object_retain(object);
    object->type->request(object, request, message);
    object_release(object);
}

static void ignore_answer(struct request *request, const struct message *answer)
{
    (void)answer;
    free(request);
}

void object_notify(struct object *object, const struct message *message, unsigned depth)
{
    struct request *request = malloc(sizeof *request);
    if (!request)
        return;
    *request = (struct request){.on_answer = ignore_answer, .limits = NO_LIMITS, .depth = depth};
    object_request(object, request, message);
}

void request_answer(struct request *request, const struct message *answer)
{
    request->on_cancel = NULL;
    request->on_answer(request, answer);
}

void request_fail(struct request *request, const char *format, ...)
{
    AUTO_BUF struct buf text = {0}, json = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);

    buf_append_text(&json, "{\"name\":\"Error\"");
    emit_text_field(&json, "message", text.failed ? "out of memory" : buf_text(&text));
    buf_append_char(&json, '}');
    struct span payload =
        json.failed ? SPAN("{\"name\":\"Error\",\"message\":\"out of memory\"}") : buf_span(&json);
    request_answer(request, &(struct message){.failed = true, .payload = payload});
}

void request_cancel(struct request *request)
{
    void (*on_cancel)(struct request *) = request->on_cancel;
    request->on_cancel = NULL;
    if (on_cancel)
        on_cancel(request);
}

struct limits limits_read(struct span json, struct limits defaults, struct limits highest)
{
    struct limits given = defaults;
    MEMBERS_PICK(json, MEMBER("cpuMs", &given.cpu_ms), MEMBER("subRequests", &given.subrequests));
    return (struct limits){fmin(highest.cpu_ms, given.cpu_ms),
                           fmin(highest.subrequests, given.subrequests)};
}

void message_describe_failure(const struct message *answer, struct error *error)
{
    AUTO_FREE char *name = NULL, *message = NULL;
    MEMBERS_PICK(answer->payload, MEMBER("name", &name), MEMBER("message", &message));
    error_set(error, "%s: %s", name ? name : "Error", message ? message : "");
}
