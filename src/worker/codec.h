/* Converts between the engine's values and JSON, without the built-ins that a guest can replace. */
#pragma once

#include <quickjs.h>

#include "base/buf.h"
#include "wire/frame.h"

/* Learns the built-ins' identities, before any guest code runs. */
void codec_prepare(JSContext *js);

/*
 * Appends a value as JSON, by the rules of docs/guest.md; nothing for `undefined`. False if it
 * threw: a getter's own exception, or a CloneError that names the path.
 */
MUST_USE bool codec_encode(JSContext *js, JSValueConst value, struct buf *out);
/* Whether JSON would lose nothing of it: not a type, a hole, nor a second reference. */
bool codec_is_plain(JSContext *js, JSValueConst value);

/* `json` must be valid. Unsafe integers become BigInts. */
JSValue codec_decode(JSContext *js, struct span json);
/* As the `Frame` of guest/core/host.ts. */
JSValue codec_decode_frame(JSContext *js, const struct frame *frame);

/* Shared by the files behind this header. */
struct codec_builtins {
    JSClassID object_class, array_class;
    JSValue object_prototype, array_prototype;
    JSAtom to_json, to_string_tag, length;
};

extern struct codec_builtins codec_builtins;
