/* Digests and HMAC. guest/web/hashes.ts documents each function. */
#include <nettle/hmac.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha3.h>

#include "worker/arena.h"
#include "worker/natives/handle.h"

static const struct {
    const char *name;
    const struct nettle_hash *hash;
} hashes[] = {
    {"md5", &nettle_md5},
    {"ripemd160", &nettle_ripemd160},
    {"sha1", &nettle_sha1},
    {"sha224", &nettle_sha224},
    {"sha256", &nettle_sha256},
    {"sha384", &nettle_sha384},
    {"sha512", &nettle_sha512},
    {"sha512-224", &nettle_sha512_224},
    {"sha512-256", &nettle_sha512_256},
    {"sha3-224", &nettle_sha3_224},
    {"sha3-256", &nettle_sha3_256},
    {"sha3-384", &nettle_sha3_384},
    {"sha3-512", &nettle_sha3_512},
};

/* Room for the state of any of them. SHA3-224's is the largest. */
union state {
    struct sha512_ctx sha2;
    struct sha3_224_ctx sha3;
};

struct digest {
    const struct nettle_hash *hash;
    bool is_hmac;
    union state state, outer, inner; /* the last two only for an HMAC */
};

HANDLE_KIND(digest_kind, arena_free);

static JSValue new_handle(JSContext *js, const struct digest *digest)
{
    return handle_new(js, &digest_kind,
                      memcpy(arena_allocate(sizeof *digest), digest, sizeof *digest));
}

/* NULL if it threw. */
static const struct nettle_hash *find_hash(JSContext *js, JSValueConst value)
{
    const char *name = JS_ToCString(js, value);
    if (!name)
        return NULL;
    size_t index = 0;
    while (index < COUNT_OF(hashes) && strcmp(hashes[index].name, name) != 0)
        index++;
    JS_FreeCString(js, name);
    if (index < COUNT_OF(hashes))
        return hashes[index].hash;
    JS_ThrowInternalError(js, "there is no such hash");
    return NULL;
}

static JSValue open_digest(JSContext *js, NATIVE_ARGUMENTS)
{
    struct digest digest = {find_hash(js, argv[0]), .is_hmac = !JS_IsUndefined(argv[1])};
    struct span key;
    if (!digest.hash || (digest.is_hmac && !natives_get_bytes(js, argv[1], &key)))
        return JS_EXCEPTION;
    if (digest.is_hmac)
        hmac_set_key(&digest.outer, &digest.inner, &digest.state, digest.hash, key.size,
                     (const uint8_t *)key.data);
    else
        digest.hash->init(&digest.state);
    return new_handle(js, &digest);
}

static JSValue update(JSContext *js, NATIVE_ARGUMENTS)
{
    struct digest *digest = handle_get(js, argv[0], &digest_kind);
    struct span data;
    if (!digest || !natives_get_bytes(js, argv[1], &data))
        return JS_EXCEPTION;
    digest->hash->update(&digest->state, data.size, (const uint8_t *)data.data);
    return JS_UNDEFINED;
}

static JSValue copy(JSContext *js, NATIVE_ARGUMENTS)
{
    const struct digest *digest = handle_get(js, argv[0], &digest_kind);
    return digest ? new_handle(js, digest) : JS_EXCEPTION;
}

static JSValue finish(JSContext *js, NATIVE_ARGUMENTS)
{
    struct digest *digest = handle_get(js, argv[0], &digest_kind);
    if (!digest)
        return JS_EXCEPTION;
    const struct nettle_hash *hash = digest->hash;
    uint8_t sum[SHA512_DIGEST_SIZE];
    if (digest->is_hmac)
        hmac_digest(&digest->outer, &digest->inner, &digest->state, hash, hash->digest_size, sum);
    else
        hash->digest(&digest->state, hash->digest_size, sum);
    return JS_NewArrayBufferCopy(js, sum, hash->digest_size);
}

static const JSCFunctionListEntry functions[] = {
    JS_CFUNC_DEF("open", 2, open_digest),
    JS_CFUNC_DEF("update", 2, update),
    JS_CFUNC_DEF("copy", 1, copy),
    JS_CFUNC_DEF("finish", 1, finish),
};

const struct native_group natives_hashes = {"hashes", functions, COUNT_OF(functions)};
