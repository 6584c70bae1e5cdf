// Built-ins that are newer than the engine.

type Items = AsyncIterable<unknown> | Iterable<unknown> | ArrayLike<unknown>;

export async function fromAsync(
  items: Items,
  map?: (item: unknown, index: number) => unknown,
  self?: unknown,
): Promise<unknown[]> {
  if (map !== undefined && typeof map !== 'function')
    throw new TypeError(`${map} is not a function`);
  const isIterable = Symbol.asyncIterator in Object(items) || Symbol.iterator in Object(items);
  const source = isIterable
    ? (items as Iterable<unknown>)
    : Array.from(items as ArrayLike<unknown>);
  const result: unknown[] = [];
  for await (const item of source) {
    result.push(map ? await map.call(self, item, result.length) : item);
  }
  return result;
}
