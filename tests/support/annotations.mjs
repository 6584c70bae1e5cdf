/** What a tool says of itself if it has effects, and yet needs no approval. */
export const LOCAL_WRITE = { destructiveHint: false, openWorldHint: false };
