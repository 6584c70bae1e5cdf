/* Digests and HMAC. guest/web/hashes.ts documents each function. */
#include <nettle/hmac.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha3.h>

#include "worker/natives/natives.h"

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
