#include "worker/entropy.h"

#include <nettle/chacha.h>
#include <string.h>

static uint8_t key[WORKER_SEED_SIZE];
static uint64_t blocks_made;
static uint8_t block[4 * CHACHA_BLOCK_SIZE];
static size_t unused;

void entropy_seed(const uint8_t seed[static WORKER_SEED_SIZE])
{
    memcpy(key, seed, sizeof key);
    blocks_made = 0;
    unused = 0;
}

static void make_block(void)
{
    struct chacha_ctx cipher;
    chacha_set_key(&cipher, key);
    chacha_set_nonce(&cipher, (const uint8_t *)&blocks_made);
    memset(block, 0, sizeof block);
    chacha_crypt(&cipher, sizeof block, block, block);
    blocks_made++;
    unused = sizeof block;
}

void entropy_fill(uint8_t *bytes, size_t size)
{
    while (size) {
        if (!unused)
            make_block();
        size_t step = size < unused ? size : unused;
        memcpy(bytes, block + sizeof block - unused, step);
        unused -= step;
        bytes += step;
        size -= step;
    }
}

double entropy_fraction(void)
{
    uint64_t bits;
    entropy_fill((uint8_t *)&bits, sizeof bits);
    return (double)(bits >> 11) * 0x1p-53;
}
