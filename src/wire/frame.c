#include "wire/frame.h"

bool frame_peek(struct span input, struct frame_header *header)
{
    if (input.size < sizeof *header)
        return false;
    memcpy(header, input.data, sizeof *header);
    return true;
}

size_t frame_size(const struct frame_header *header)
{
    return sizeof *header + (size_t)header->json_size + header->bytes_size;
}

struct frame frame_parse(struct span input, const struct frame_header *header)
{
    const char *json = input.data + sizeof *header;
    struct frame frame = {
        .kind = header->kind,
        .flags = header->flags,
        .id = header->id,
        .target = header->target,
        .value = {.json = {json, header->json_size}, .tagged = header->flags & FRAME_IS_TAGGED},
    };
    if (header->bytes_size || (header->flags & FRAME_HAS_BYTES))
        frame.value.bytes = (struct span){json + header->json_size, header->bytes_size};
    return frame;
}

struct frame_header frame_header_of(const struct frame *frame)
{
    return (struct frame_header){
        .kind = (uint16_t)frame->kind,
        .flags = (uint16_t)(frame->flags | (frame->value.tagged ? FRAME_IS_TAGGED : 0) |
                            (frame->value.bytes.data ? FRAME_HAS_BYTES : 0)),
        .id = frame->id,
        .target = frame->target,
        .json_size = (uint32_t)frame->value.json.size,
        .bytes_size = (uint32_t)frame->value.bytes.size,
    };
}
