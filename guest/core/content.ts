// `$content`: the blocks that a tool sent beside its data or its error. Those that the program never
// reads go into the run's result, so that the model still sees them.
import { hasOwn, newTable, parseJson } from './builtins.ts';
import { host } from './host.ts';
import type { UnreadContent } from './units.ts';

/** As much as one reply of the gateway can hold. src/run/execution/execution.c allows the report a little more. */
const MAX_KEPT_BYTES = 8 << 20;
const MAX_KEPT_RESULTS = 1000;

export const unreadContent: UnreadContent = { results: newTable(), count: 0 };
let lastId = 0;
let keptBytes = 0;

/** For a session's next run, to which the earlier results' blocks are no news. */
export function forgetUnreadContent(): void {
  unreadContent.results = newTable();
  unreadContent.count = keptBytes = 0;
}

export function attachContent(outcome: unknown, fn: string, json: ArrayBuffer): void {
  const id = ++lastId;
  const { results } = unreadContent;
  const size = json.byteLength;
  if (++unreadContent.count <= MAX_KEPT_RESULTS && keptBytes + size <= MAX_KEPT_BYTES) {
    results[id] = { fn, json };
    keptBytes += size;
  }
  if (typeof outcome !== 'object' || outcome === null || hasOwn(outcome, '$content')) return;
  let blocks: unknown;
  host.defineLazy(outcome, '$content', () => {
    // The getter of a frozen result runs on every read.
    if (blocks) return blocks;
    if (results === unreadContent.results) {
      if (results[id]) keptBytes -= size;
      delete results[id];
      unreadContent.count--;
    }
    return (blocks = parseJson(host.decodeText(json)));
  });
}
