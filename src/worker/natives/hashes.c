/* Digests and HMAC. guest/web/hashes.ts documents each function. */
#include <nettle/hmac.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha3.h>

#include "worker/natives/natives.h"

/* Room for the state of any hash that nettle has. SHA-3's is the largest. */
union state {
    struct sha512_ctx sha2;
    struct sha3_224_ctx sha3;
};

/* NULL if it threw. */
static const struct nettle_hash *find_hash(JSContext *js, JSValueConst value)
{
    const char *name = JS_ToCString(js, value);
    if (!name)
        return NULL;
    const struct nettle_hash *hash = nettle_lookup_hash(name);
    JS_FreeCString(js, name);
    if (hash && hash->context_size <= sizeof(union state) &&
        hash->digest_size <= SHA512_DIGEST_SIZE)
        return hash;
    JS_ThrowInternalError(js, "there is no such hash");
    return NULL;
}

static JSValue digest(JSContext *js, NATIVE_ARGUMENTS)
{
    const struct nettle_hash *hash = find_hash(js, argv[0]);
    struct span data;
    if (!hash || !natives_get_bytes(js, argv[1], &data))
        return JS_EXCEPTION;
    union state state;
    uint8_t sum[SHA512_DIGEST_SIZE];
    hash->init(&state);
    hash->update(&state, data.size, (const uint8_t *)data.data);
    hash->digest(&state, hash->digest_size, sum);
    return JS_NewArrayBufferCopy(js, sum, hash->digest_size);
}

static JSValue hmac(JSContext *js, NATIVE_ARGUMENTS)
{
    const struct nettle_hash *hash = find_hash(js, argv[0]);
    struct span key, data;
    if (!hash || !natives_get_bytes(js, argv[1], &key) || !natives_get_bytes(js, argv[2], &data))
        return JS_EXCEPTION;
    union state outer, inner, state;
    uint8_t sum[SHA512_DIGEST_SIZE];
    hmac_set_key(&outer, &inner, &state, hash, key.size, (const uint8_t *)key.data);
    hmac_update(&state, hash, data.size, (const uint8_t *)data.data);
    hmac_digest(&outer, &inner, &state, hash, hash->digest_size, sum);
    return JS_NewArrayBufferCopy(js, sum, hash->digest_size);
}

static const JSCFunctionListEntry functions[] = {
    JS_CFUNC_DEF("digest", 2, digest),
    JS_CFUNC_DEF("hmac", 3, hmac),
};

const struct native_group natives_hashes = {"hashes", functions, COUNT_OF(functions)};
