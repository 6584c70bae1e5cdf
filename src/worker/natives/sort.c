/*
 * Array.prototype.sort with a comparator. Programs often pass one that never says "equal", such as
 * `(a, b) => a > b ? 1 : -1`, and then the order of ties depends on how the sort asks. This one
 * asks as V8 does: always whether a later item goes before an earlier one.
 */
#include "worker/natives/natives.h"

/* Up to here V8 sorts by insertion alone, so even a comparator that gives NaN gets its result. */
#define MAX_WHOLE_RUN 63
#define RUN_LENGTH 16

struct sort {
    JSContext *js;
    JSValueConst compare;
    JSValue *spare;
    bool threw;
};

static bool goes_before(struct sort *sort, JSValue later, JSValue earlier)
{
    if (sort->threw)
        return false;
    JSValue order = JS_Call(sort->js, sort->compare, JS_UNDEFINED, 2, (JSValue[]){later, earlier});
    if (JS_VALUE_GET_TAG(order) == JS_TAG_INT)
        return JS_VALUE_GET_INT(order) < 0;
    double number = 0;
    sort->threw = JS_IsException(order) || JS_ToFloat64(sort->js, &number, order) != 0;
    JS_FreeValue(sort->js, order);
    return !sort->threw && number < 0;
}

/* How many items at the start are in order, once reversed if they were descending. */
static size_t take_run(struct sort *sort, JSValue *items, size_t count)
{
    bool descends = goes_before(sort, items[1], items[0]);
    size_t length = 2;
    while (length < count && goes_before(sort, items[length], items[length - 1]) == descends)
        length++;
    for (size_t i = 0; descends && i < length / 2; i++) {
        JSValue first = items[i];
        items[i] = items[length - 1 - i];
        items[length - 1 - i] = first;
    }
    return length;
}

static void sort_by_insertion(struct sort *sort, JSValue *items, size_t count)
{
    for (size_t sorted = take_run(sort, items, count); sorted < count; sorted++) {
        JSValue item = items[sorted];
        size_t low = 0, high = sorted;
        while (low < high) {
            size_t middle = low + (high - low) / 2;
            if (goes_before(sort, item, items[middle]))
                high = middle;
            else
                low = middle + 1;
        }
        memmove(items + low + 1, items + low, (sorted - low) * sizeof *items);
        items[low] = item;
    }
}

static void sort_by_merging(struct sort *sort, JSValue *items, size_t count)
{
    if (count <= RUN_LENGTH) {
        sort_by_insertion(sort, items, count);
        return;
    }
    size_t half = count / 2;
    sort_by_merging(sort, items, half);
    sort_by_merging(sort, items + half, count - half);
    if (!goes_before(sort, items[half], items[half - 1]))
        return;
    memcpy(sort->spare, items, half * sizeof *items);
    for (size_t left = 0, right = half, out = 0; left < half; out++) {
        bool takes_right = right < count && goes_before(sort, items[right], sort->spare[left]);
        items[out] = takes_right ? items[right++] : sort->spare[left++];
    }
}

/* Stops at an exception, a hole or `undefined`. Gives the number of items read. */
static uint32_t read_items(struct sort *sort, JSValueConst array, JSValue *items, uint32_t length)
{
    for (uint32_t i = 0; i < length; i++) {
        items[i] = JS_GetPropertyUint32(sort->js, array, i);
        sort->threw = JS_IsException(items[i]);
        if (sort->threw || JS_IsUndefined(items[i]))
            return i;
    }
    return length;
}

static JSValue sort_dense(JSContext *js, NATIVE_ARGUMENTS)
{
    uint32_t length;
    if (JS_ToUint32(js, &length, argv[1]) != 0)
        return JS_EXCEPTION;
    if (length < 2)
        return JS_TRUE;
    JSValue *items = js_malloc(js, ((size_t)length + length / 2) * sizeof *items);
    if (!items)
        return JS_EXCEPTION;
    struct sort sort = {js, argv[2], .spare = items + length};
    uint32_t count = read_items(&sort, argv[0], items, length);
    bool is_dense = count == length;
    if (is_dense)
        (count <= MAX_WHOLE_RUN ? sort_by_insertion : sort_by_merging)(&sort, items, count);
    for (uint32_t i = 0; i < count; i++) {
        if (is_dense && !sort.threw)
            sort.threw = JS_SetPropertyUint32(js, argv[0], i, items[i]) < 0;
        else
            JS_FreeValue(js, items[i]);
    }
    js_free(js, items);
    return sort.threw ? JS_EXCEPTION : JS_NewBool(js, is_dense);
}

static const JSCFunctionListEntry functions[] = {
    JS_CFUNC_DEF("sortDense", 3, sort_dense),
};

const struct native_group natives_sort = {"sort", functions, COUNT_OF(functions)};
