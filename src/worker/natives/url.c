/* URLs, by ada, which is Node's parser too. guest/web/url/parser.ts documents each function. */
#include <ada_c.h>

#include "worker/natives/natives.h"
#include "worker/port.h"

/* C++'s std::set_new_handler. */
void *set_new_handler(void (*handler)(void)) __asm__("_ZSt15set_new_handlerPFvvE");

/* ada allocates with C++'s `new`, whose failure would otherwise end the worker as a crash. */
__attribute__((constructor)) static void handle_failed_new(void)
{
    set_new_handler(port_exit_out_of_memory);
}

static bool set_search(ada_url url, const char *text, size_t size)
{
    ada_set_search(url, text, size);
    return true;
}

static bool set_hash(ada_url url, const char *text, size_t size)
{
    ada_set_hash(url, text, size);
    return true;
}

/* In the order of parser.ts's `Field`. Its last member, the origin, has no setter and no row. */
static const struct url_field {
    ada_string (*get)(ada_url url);
    bool (*set)(ada_url url, const char *text, size_t size);
} fields[] = {
    {ada_get_href, ada_set_href},         {ada_get_protocol, ada_set_protocol},
    {ada_get_username, ada_set_username}, {ada_get_password, ada_set_password},
    {ada_get_host, ada_set_host},         {ada_get_hostname, ada_set_hostname},
    {ada_get_port, ada_set_port},         {ada_get_pathname, ada_set_pathname},
    {ada_get_search, set_search},         {ada_get_hash, set_hash},
};

/* The value as UTF-8, for JS_FreeCString. `data` is NULL if the conversion threw. */
static struct span read_text(JSContext *js, JSValueConst value)
{
    struct span text = {0};
    text.data = JS_ToCStringLen(js, &text.size, value);
    return text;
}

static JSValue take_string(JSContext *js, ada_owned_string text)
{
    JSValue string = JS_NewStringLen(js, text.data, text.length);
    ada_free_owned_string(text);
    return string;
}

static JSValue new_fields(JSContext *js, ada_url url)
{
    JSValue values[COUNT_OF(fields) + 1];
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        ada_string text = fields[i].get(url);
        values[i] = JS_NewStringLen(js, text.data, text.length);
    }
    values[COUNT_OF(fields)] = take_string(js, ada_get_origin(url));
    return JS_NewArrayFrom(js, COUNT_OF(values), values);
}

static JSValue parse(JSContext *js, NATIVE_ARGUMENTS)
{
    bool has_base = !JS_IsUndefined(argv[1]);
    struct span input = read_text(js, argv[0]);
    struct span base = input.data && has_base ? read_text(js, argv[1]) : SPAN_NONE;
    JSValue parsed = JS_EXCEPTION;
    if (has_base ? base.data : input.data) {
        ada_url url = has_base ? ada_parse_with_base(input.data, input.size, base.data, base.size)
                               : ada_parse(input.data, input.size);
        parsed = ada_is_valid(url) ? new_fields(js, url) : JS_UNDEFINED;
        ada_free(url);
    }
    JS_FreeCString(js, input.data);
    JS_FreeCString(js, base.data);
    return parsed;
}

static JSValue update(JSContext *js, NATIVE_ARGUMENTS)
{
    uint32_t field;
    if (JS_ToUint32(js, &field, argv[1]) != 0 || field >= COUNT_OF(fields))
        return JS_ThrowInternalError(js, "there is no such field of a URL");
    struct span href = read_text(js, argv[0]);
    struct span value = href.data ? read_text(js, argv[2]) : SPAN_NONE;
    JSValue updated = JS_EXCEPTION;
    if (value.data) {
        ada_url url = ada_parse(href.data, href.size);
        bool is_set = ada_is_valid(url) && fields[field].set(url, value.data, value.size);
        updated = is_set ? new_fields(js, url) : JS_UNDEFINED;
        ada_free(url);
    }
    JS_FreeCString(js, href.data);
    JS_FreeCString(js, value.data);
    return updated;
}

static JSValue to_unicode(JSContext *js, NATIVE_ARGUMENTS)
{
    struct span host = read_text(js, argv[0]);
    if (!host.data)
        return JS_EXCEPTION;
    JSValue unicode = take_string(js, ada_idna_to_unicode(host.data, host.size));
    JS_FreeCString(js, host.data);
    return unicode;
}

static const JSCFunctionListEntry functions[] = {
    JS_CFUNC_DEF("parse", 2, parse),
    JS_CFUNC_DEF("update", 3, update),
    JS_CFUNC_DEF("toUnicode", 1, to_unicode),
};

const struct native_group natives_url = {"url", functions, COUNT_OF(functions)};
