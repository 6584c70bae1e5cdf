#include "catalog/shape.h"

#include "base/emit.h"
#include "base/scan.h"
#include "catalog/schema.h"

#define MAX_NODES 600
#define MAX_DEPTH 7
#define SAMPLED_ITEMS 24
#define MAX_ROW_DEPTH 2 /* as in {"rows": [{...}]} */

static const char *const type_names[] = {
    [SCAN_NULL] = "null",     [SCAN_BOOLEAN] = "boolean", [SCAN_NUMBER] = "number",
    [SCAN_STRING] = "string", [SCAN_ARRAY] = "array",     [SCAN_OBJECT] = "object",
};

/* The types that have been seen at one position in the values. NULL if nothing is known. */
struct shape_node {
    unsigned kinds; /* a bit for each scan_kind */
    struct shape_node *items;

    bool is_map; /* its keys are data, so it has `values` and no `fields` from now on */
    struct shape_node *values, *fields;
    bool is_visited; /* by the present value */

    /* If the node is a field: its name, as a JSON string borrowed from the schema or the value. */
    struct span name;
    bool optional, present;
    struct shape_node *next;
};

struct shape_tree {
    const struct key_clues *clues;
    bool has_other_record;
    size_t count;
    struct shape_node nodes[MAX_NODES];
};

static bool has_kind(const struct shape_node *node, enum scan_kind kind)
{
    return node->kinds & 1U << kind;
}

/* The node in `slot`, made if there is room. */
static struct shape_node *node_at(struct shape_tree *tree, struct shape_node **slot)
{
    if (!*slot && tree->count < MAX_NODES) {
        *slot = &tree->nodes[tree->count++];
        **slot = (struct shape_node){0};
    }
    return *slot;
}

/* Where the field of that name is, or would go. */
static struct shape_node **field_slot(struct shape_node *node, struct span name)
{
    struct shape_node **slot = &node->fields;
    while (*slot && !span_equals((*slot)->name, name))
        slot = &(*slot)->next;
    return slot;
}

static void read_known(struct shape_tree *tree, struct shape_node *node, struct span json,
                       unsigned depth)
{
    if (!node || depth > MAX_DEPTH)
        return;
    struct schema schema = schema_read(json);
    for (unsigned kind = SCAN_NULL; kind < COUNT_OF(type_names); kind++)
        node->kinds |= schema_has_type(&schema, type_names[kind]) ? 1U << kind : 0;
    if (schema.items.data)
        read_known(tree, node_at(tree, &node->items), schema.items, depth + 1);
    node->is_map = schema.additional_properties.data != NULL;
    if (node->is_map)
        read_known(tree, node_at(tree, &node->values), schema.additional_properties, depth + 1);

    struct span name, value;
    struct scan_cursor cursor = scan_enter(schema.properties);
    for (struct shape_node *field; scan_next_member(&cursor, &name, &value);) {
        if (scan_kind(name) != SCAN_STRING || !(field = node_at(tree, field_slot(node, name))))
            return;
        field->name = name;
        field->optional = !schema.required.data ||
                          !memmem(schema.required.data, schema.required.size, name.data, name.size);
        read_known(tree, field, value, depth + 1);
    }
}

/* Whether the object shares no key with the node, but has values of the same kind, as maps do. */
static bool has_other_keys(struct shape_node *node, struct span object)
{
    struct span name, value;
    unsigned kinds = 0;
    for (struct scan_cursor cursor = scan_enter(object);
         scan_next_member(&cursor, &name, &value);) {
        if (*field_slot(node, name))
            return false;
        kinds |= 1U << scan_kind(value);
    }
    for (const struct shape_node *field = node->fields; field; field = field->next)
        if (field->kinds != kinds)
            return false;
    return node->fields != NULL;
}

/* Whether the object lacks known fields and brings new ones, as many in all as it shares. */
static bool is_other_record(struct shape_node *node, struct span object)
{
    size_t shared = 0, added = 0, missing = 0;
    for (const struct shape_node *field = node->fields; field; field = field->next)
        missing += !field->optional;
    struct span name, value;
    for (struct scan_cursor cursor = scan_enter(object);
         scan_next_member(&cursor, &name, &value);) {
        const struct shape_node *field = *field_slot(node, name);
        shared += field != NULL;
        added += field == NULL;
        missing -= field && !field->optional && missing;
    }
    return missing && added && missing + added >= shared;
}

static size_t count_fields(const struct shape_node *node)
{
    size_t count = 0;
    for (const struct shape_node *field = node->fields; field; field = field->next)
        count++;
    return count;
}

static void add_value(struct shape_tree *tree, struct shape_node *node, struct span value,
                      unsigned depth);

static void add_fields(struct shape_tree *tree, struct shape_node *node, struct span object,
                       unsigned depth)
{
    for (struct shape_node *field = node->fields; field; field = field->next)
        field->present = false;
    struct span name, value;
    for (struct scan_cursor cursor = scan_enter(object);
         scan_next_member(&cursor, &name, &value);) {
        struct shape_node *field = node_at(tree, field_slot(node, name));
        if (!field)
            continue;
        if (!field->name.data)
            *field = (struct shape_node){.name = name, .optional = has_kind(node, SCAN_OBJECT)};
        field->present = true;
        add_value(tree, field, value, depth + 1);
    }
    for (struct shape_node *field = node->fields; field; field = field->next)
        field->optional = field->optional || !field->present;
}

static void add_object(struct shape_tree *tree, struct shape_node *node, struct span object,
                       unsigned depth)
{
    /* Only the first object at a position is compared, since the items of one list may well differ.
     */
    if (!node->is_visited && depth <= MAX_ROW_DEPTH && is_other_record(node, object))
        tree->has_other_record = true;
    node->is_visited = true;
    node->is_map = node->is_map || count_fields(node) > KEYS_MOST_FIELDS ||
                   keys_are_data(object, tree->clues->request) || has_other_keys(node, object) ||
                   (!node->fields && keys_are_unfamiliar(object, tree->clues->about));
    if (!node->is_map) {
        add_fields(tree, node, object, depth);
        return;
    }
    node->fields = NULL;
    struct span name, value;
    struct scan_cursor cursor = scan_enter(object);
    for (int left = SAMPLED_ITEMS; left > 0 && scan_next_member(&cursor, &name, &value); left--)
        add_value(tree, node_at(tree, &node->values), value, depth + 1);
}

static void add_value(struct shape_tree *tree, struct shape_node *node, struct span value,
                      unsigned depth)
{
    if (!node)
        return;
    enum scan_kind kind = scan_kind(value);
    if (kind == SCAN_OBJECT && depth < MAX_DEPTH)
        add_object(tree, node, value, depth);
    if (kind == SCAN_ARRAY && depth < MAX_DEPTH) {
        struct span item;
        struct scan_cursor cursor = scan_enter(value);
        for (int left = SAMPLED_ITEMS; left > 0 && scan_next_item(&cursor, &item); left--)
            add_value(tree, node_at(tree, &node->items), item, depth + 1);
    }
    node->kinds |= 1U << kind;
}

static void emit_node(struct buf *out, const struct shape_node *node);

static void emit_fields(struct buf *out, const struct shape_node *fields)
{
    buf_append_text(out, ",\"properties\":{");
    for (const struct shape_node *field = fields; field; field = field->next) {
        emit_item(out);
        buf_printf(out, "%.*s:", SPAN_ARGS(field->name));
        emit_node(out, field);
    }
    buf_append_text(out, "},\"required\":[");
    for (const struct shape_node *field = fields; field; field = field->next) {
        if (field->optional)
            continue;
        emit_item(out);
        buf_append(out, field->name);
    }
    buf_append_char(out, ']');
}

static void emit_node(struct buf *out, const struct shape_node *node)
{
    if (!node || !node->kinds) {
        buf_append_text(out, "{}");
        return;
    }
    buf_append_text(out, "{\"type\":[");
    for (unsigned kind = SCAN_NULL; kind < COUNT_OF(type_names); kind++) {
        if (!has_kind(node, kind))
            continue;
        emit_item(out);
        emit_string(out, span_of(type_names[kind]));
    }
    buf_append_char(out, ']');
    if (node->items) {
        emit_key(out, "items");
        emit_node(out, node->items);
    }
    if (node->is_map) {
        emit_key(out, "additionalProperties");
        emit_node(out, node->values);
    } else if (node->fields) {
        emit_fields(out, node->fields);
    }
    buf_append_char(out, '}');
}

bool shape_widen(struct buf *schema, struct span known, struct span value,
                 const struct key_clues *clues)
{
    AUTO_FREE struct shape_tree *tree = malloc(sizeof *tree);
    if (!tree) {
        schema->failed = true;
        return true;
    }
    tree->clues = clues;
    tree->has_other_record = false;
    tree->count = 0;
    struct shape_node *root = NULL;
    read_known(tree, node_at(tree, &root), known, 0);
    add_value(tree, root, value, 0);
    emit_node(schema, root);
    return !tree->has_other_record;
}
