/*
 * What a client keeps on disk, for all of the user's hutch processes: three files of one name under
 * OAUTH_FOLDER. NAME.json has the tokens, NAME.challenge what the next sign-in must ask for, and
 * NAME.lock is held during a renewal. They are small and replaced whole, so they are read in place,
 * on the loop.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Tokens, and all that is needed to renew them. Any string may be NULL. */
struct oauth_record {
    char *issuer, *token_url, *revocation_url, *resource;
    char *client_id;
    char *client_secret; /* from a dynamic registration; the config's is never stored */
    char *auth_method;   /* at the token endpoint */
    char *scope;         /* as it was asked for */
    char *network;       /* the resource's, if it is not public: see address_restriction */
    char *access_token, *refresh_token;
    int64_t signed_in_at_ms; /* since 1970. A renewal leaves it as it is */
    int64_t renew_at_ms;     /* since 1970; 0 if the token's lifetime is unknown */
};

/* What a resource's WWW-Authenticate challenges have asked for, which the next sign-in needs. */
struct saved_challenge {
    struct buf metadata_url, scope;
};

struct oauth_storage {
    char *stem;       /* the files' path without its extension; NULL if the user has no home */
    struct buf known; /* NAME.json, as it was last read or written */
};

/* `key` tells this client from all others. Only its digest is kept. */
void storage_init(struct oauth_storage *storage, struct span key);
void storage_destroy(struct oauth_storage *storage);

/* Replaces `record` if the file has changed, and returns whether it had. */
bool storage_reload(struct oauth_storage *storage, struct oauth_record *record);
MUST_USE bool storage_save(struct oauth_storage *storage, const struct oauth_record *record,
                           struct error *error);
/* To find no tokens is an ERROR_MISSING. */
MUST_USE bool storage_remove(const struct oauth_storage *storage, struct error *error);

/* Adds what is on disk, which other processes may have written. */
void storage_load_challenge(const struct oauth_storage *storage, struct saved_challenge *saved);
void storage_save_challenge(const struct oauth_storage *storage,
                            const struct saved_challenge *saved);

/*
 * False while another process has the lock. Otherwise `*fd` holds it until it is closed, or is -1
 * if no lock can be had, as on a read-only disk.
 */
bool storage_try_lock(const struct oauth_storage *storage, int *fd);

MUST_USE bool record_copy(struct oauth_record *to, const struct oauth_record *from);
/* Leaves it empty. */
void record_free(struct oauth_record *record);
