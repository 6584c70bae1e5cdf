#include "oauth/assertion.h"

#include <openssl/ec.h>
#include <openssl/pem.h>

#include "base/clock.h"
#include "base/emit.h"
#include "base/random.h"
#include "oauth/syntax.h"

enum {
    LIFETIME_SECONDS = 300,
    P256_BYTES = 32,
    MAX_SIGNATURE = 2048,
};

static EVP_PKEY *read_key(const char *pem, struct error *error)
{
    /* With no passphrase at all, OpenSSL would ask for one on the terminal. */
    char passphrase[] = "", group[32] = "";
    BIO *source = BIO_new_mem_buf(pem, -1);
    EVP_PKEY *key = source ? PEM_read_bio_PrivateKey(source, NULL, NULL, passphrase) : NULL;
    BIO_free(source);
    if (key && EVP_PKEY_is_a(key, "EC"))
        EVP_PKEY_get_group_name(key, group, sizeof group, NULL);
    if (key && (EVP_PKEY_is_a(key, "RSA") || strcmp(group, SN_X9_62_prime256v1) == 0))
        return key;
    EVP_PKEY_free(key);
    error_as(error, ERROR_INVALID, "\"privateKey\" must be an unencrypted RSA or P-256 key in PEM");
    return NULL;
}

bool assertion_check_key(const char *pem, struct error *error)
{
    EVP_PKEY *key = read_key(pem, error);
    bool is_usable = key != NULL;
    EVP_PKEY_free(key);
    return is_usable;
}

/* OpenSSL writes an ECDSA signature in DER, and a JWT has its two numbers side by side. */
static bool unwrap_ecdsa(unsigned char *signature, size_t *size)
{
    const unsigned char *der = signature;
    ECDSA_SIG *pair = d2i_ECDSA_SIG(NULL, &der, (long)*size);
    bool fits = pair && BN_bn2binpad(ECDSA_SIG_get0_r(pair), signature, P256_BYTES) > 0 &&
                BN_bn2binpad(ECDSA_SIG_get0_s(pair), signature + P256_BYTES, P256_BYTES) > 0;
    ECDSA_SIG_free(pair);
    *size = 2 * (size_t)P256_BYTES;
    return fits;
}

static bool append_signature(struct buf *jwt, EVP_PKEY *key)
{
    unsigned char signature[MAX_SIGNATURE];
    size_t size = sizeof signature;
    EVP_MD_CTX *signer = EVP_MD_CTX_new();
    bool is_signed = signer && EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, key) == 1 &&
                     EVP_DigestSign(signer, signature, &size, (const unsigned char *)buf_text(jwt),
                                    jwt->size) == 1 &&
                     (EVP_PKEY_is_a(key, "RSA") || unwrap_ecdsa(signature, &size));
    EVP_MD_CTX_free(signer);
    buf_append_char(jwt, '.');
    base64url_append(jwt, (struct span){(const char *)signature, is_signed ? size : 0});
    return is_signed;
}

bool assertion_write(struct buf *out, const char *pem, const char *client_id, const char *audience,
                     struct error *error)
{
    char id[33];
    EVP_PKEY *key = random_hex(id, sizeof id, error) ? read_key(pem, error) : NULL;
    if (!key)
        return false;
    int64_t now = (int64_t)(clock_epoch_ms() / 1000);
    AUTO_BUF struct buf claims = {0};
    buf_append_char(&claims, '{');
    emit_text_field(&claims, "iss", client_id);
    emit_text_field(&claims, "sub", client_id);
    emit_text_field(&claims, "aud", audience);
    emit_text_field(&claims, "jti", id);
    emit_integer_field(&claims, "iat", now);
    emit_integer_field(&claims, "exp", now + LIFETIME_SECONDS);
    buf_append_char(&claims, '}');

    base64url_append(out, EVP_PKEY_is_a(key, "RSA") ? SPAN("{\"alg\":\"RS256\",\"typ\":\"JWT\"}")
                                                    : SPAN("{\"alg\":\"ES256\",\"typ\":\"JWT\"}"));
    buf_append_char(out, '.');
    base64url_append(out, buf_span(&claims));
    bool is_signed = append_signature(out, key);
    EVP_PKEY_free(key);
    return (is_signed && !claims.failed && !out->failed) ||
           error_set(error, "cannot sign with \"privateKey\"");
}
