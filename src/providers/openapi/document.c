#include "providers/openapi/document.h"

#include "catalog/schema.h"

#define BUDGET (256 * MIB)
#define MAX_POINTER_STEPS 32
#define MAX_HOPS 32

struct api_document document_open(struct span json)
{
    return (struct api_document){.root.json = json};
}

static void free_node(struct node *node)
{
    for (size_t i = 0; i < node->child_count; i++)
        free_node(&node->children[i]);
    free(node->children);
    free(node->key);
}

void document_close(struct api_document *document)
{
    free_node(&document->root);
}

bool document_spend(struct api_document *document, size_t bytes)
{
    document->spent += bytes;
    if (document->spent > BUDGET && !document->fault)
        document->fault = "it comes to more than 256 MiB once its references are followed";
    return !document->fault;
}

bool document_check_memory(struct api_document *document, bool is_allocated)
{
    if (!is_allocated)
        document->fault = "out of memory";
    return is_allocated;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct node *)a)->key, ((const struct node *)b)->key);
}

/* An array's items get their indexes as keys, which is how a pointer names them. */
static void list_children(struct api_document *document, struct node *node)
{
    AUTO_BUF struct buf children = {0};
    bool is_array = scan_kind(node->json) == SCAN_ARRAY;
    struct scan_cursor at = scan_enter(node->json);
    struct span quoted, value;
    while (is_array ? scan_next_item(&at, &value) : scan_next_member(&at, &quoted, &value)) {
        AUTO_BUF struct buf key = {0};
        if (is_array)
            buf_printf(&key, "%zu", node->child_count);
        else
            scan_string(quoted, &key);
        struct node child = {span_dup(buf_span(&key)), value};
        if (!document_check_memory(document, child.key && buf_reserve(&children, sizeof child)) ||
            !document_spend(document, sizeof child)) {
            free(child.key);
            break;
        }
        buf_append_bytes(&children, &child, sizeof child);
        node->child_count++;
    }
    node->children = take_pointer(&children.data);
    node->is_listed = true;
    if (node->child_count)
        qsort(node->children, node->child_count, sizeof *node, compare_keys);
}

static struct node *find_child(struct api_document *document, struct node *node, const char *key)
{
    if (!node->is_listed)
        list_children(document, node);
    struct node wanted = {(char *)key};
    return node->child_count
               ? bsearch(&wanted, node->children, node->child_count, sizeof *node, compare_keys)
               : NULL;
}

struct node *document_find(struct api_document *document, struct span ref)
{
    AUTO_FREE char *pointer = scan_text(ref);
    if (!span_starts_with(span_of(pointer), SPAN("#/")))
        return NULL;
    struct node *node = &document->root;
    const char *at = pointer + 1;
    for (int steps = 0; *at && node; steps++) {
        AUTO_BUF struct buf key = {0};
        at = schema_take_step(at + 1, &key);
        node = steps < MAX_POINTER_STEPS ? find_child(document, node, buf_text(&key)) : NULL;
    }
    return node;
}

bool document_follow(struct api_document *document, struct span *json, struct error *error)
{
    for (int hops = 0; document_spend(document, json->size); hops++) {
        struct span ref = scan_member(*json, "$ref");
        if (scan_kind(ref) != SCAN_STRING)
            return true;
        const struct node *target = hops < MAX_HOPS ? document_find(document, ref) : NULL;
        if (!target)
            return error_as(error, ERROR_INVALID, "the reference %.*s %s", SPAN_ARGS(ref),
                            ref.data[1] == '#'
                                ? "leads nowhere"
                                : "is to another file; bundle the document into one");
        *json = target->json;
    }
    return error_as(error, ERROR_INVALID, "%s", document->fault);
}
