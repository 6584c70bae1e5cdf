#include "base/nearest.h"

#include <ctype.h>

/* Longer names are judged by their start. */
#define MAX_LETTERS 48

static size_t fold(struct span name, char letters[static MAX_LETTERS])
{
    size_t count = 0;
    for (size_t i = 0; i < name.size && count < MAX_LETTERS; i++)
        if (name.data[i] != '-' && name.data[i] != '_')
            letters[count++] = (char)tolower((unsigned char)name.data[i]);
    return count;
}

static size_t lesser(size_t a, size_t b)
{
    return a < b ? a : b;
}

size_t nearest_distance(struct span a, struct span b)
{
    char x[MAX_LETTERS], y[MAX_LETTERS];
    size_t rows = fold(a, x), columns = fold(b, y);
    size_t edits[MAX_LETTERS + 1][MAX_LETTERS + 1];
    for (size_t j = 0; j <= columns; j++)
        edits[0][j] = j;
    for (size_t i = 1; i <= rows; i++) {
        edits[i][0] = i;
        for (size_t j = 1; j <= columns; j++) {
            size_t best = lesser(lesser(edits[i - 1][j], edits[i][j - 1]) + 1,
                                 edits[i - 1][j - 1] + (x[i - 1] != y[j - 1]));
            bool swapped = i > 1 && j > 1 && x[i - 1] == y[j - 2] && x[i - 2] == y[j - 1];
            edits[i][j] = swapped ? lesser(best, edits[i - 2][j - 2] + 1) : best;
        }
    }
    return edits[rows][columns];
}

const char *nearest_name(struct span name, const char *const *names)
{
    const char *best = NULL;
    size_t to_beat = lesser(name.size, MAX_LETTERS) / 3 + 2;
    for (; *names; names++) {
        size_t distance = nearest_distance(name, span_of(*names));
        if (distance < to_beat) {
            best = *names;
            to_beat = distance;
        }
    }
    return best;
}
