/** Values as the page holds them: as text, so that no reader can change what another gets. */
import { parseJson } from '../core/json.ts';
import type { Packed } from '../core/values.ts';
import type { Json } from './messages.ts';

export const toJson = ({ value, tagged }: Packed): Json => ({
  text: JSON.stringify(value),
  tagged,
});

/** A fresh copy. Throws if the text is not JSON. */
export const valueOf = ({ text }: Json): unknown =>
  text === undefined ? undefined : parseJson(text);

/** A fresh copy under that key, as a run result has it. */
export function fieldsOf<Key extends string>(key: Key, json: Json): Record<Key, unknown> {
  return { [key]: valueOf(json) ?? null, ...(json.tagged && { tagged: true }) } as Record<
    Key,
    unknown
  >;
}

function isAlike(a: unknown, b: unknown): boolean {
  if (Object(a) !== a || Object(b) !== b) return a === b;
  const [left, right] = [a, b] as Record<string, unknown>[];
  const keys = Object.keys(left);
  return (
    Array.isArray(a) === Array.isArray(b) &&
    keys.length === Object.keys(right).length &&
    keys.every((key) => Object.hasOwn(right, key) && isAlike(left[key], right[key]))
  );
}

/** The order of an object's keys does not count. */
export const isSame = (a: Json, b: Json): boolean =>
  !a.tagged === !b.tagged && a.text?.length === b.text?.length && isAlike(valueOf(a), valueOf(b));
