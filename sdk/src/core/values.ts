/** Values on their way to an engine and back: plain JSON where that will do, else tagged. */
import { fromTagged, toTagged, type CloneHooks } from '../../../guest/values/clone.ts';
import { MAX_DEPTH, isPlainNumber } from '../../../guest/values/tags.ts';

export interface Packed {
  /** Fit for JSON.stringify. Absent for `undefined`. */
  value?: unknown;
  tagged?: boolean;
}

/** Kept separate from isPlainObject so that it can be inlined: most values are leaves. */
function isPlain(value: unknown, seen: Set<object>, depth: number): boolean {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return true;
  if (typeof value === 'number') return isPlainNumber(value);
  return typeof value === 'object' && depth < MAX_DEPTH && isPlainObject(value, seen, depth);
}

/** `seen` stops at the first object that is met twice, which plain JSON would copy. */
function isPlainObject(value: object, seen: Set<object>, depth: number): boolean {
  if (seen.size === seen.add(value).size) return false;

  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Array.prototype) {
    const items = value as unknown[];
    for (let index = 0; index < items.length; index++) {
      if (!isPlain(items[index], seen, depth + 1)) return false;
    }
    return true;
  }
  if (prototype !== Object.prototype && prototype !== null) return false;
  for (const key in value) {
    if (!isPlain((value as Record<string, unknown>)[key], seen, depth + 1)) return false;
  }
  return true;
}

export const isPlainValue = (value: unknown): boolean => isPlain(value, new Set(), 0);

/** Throws a CloneError for what cannot cross. */
export function pack(value: unknown, hooks: CloneHooks): Packed {
  if (value === undefined) return {};
  if (isPlainValue(value)) return { value };
  return { value: toTagged(value, hooks), tagged: true };
}

export function unpack(value: unknown, tagged: boolean | undefined, hooks: CloneHooks): unknown {
  return tagged ? fromTagged(value, hooks) : value;
}
