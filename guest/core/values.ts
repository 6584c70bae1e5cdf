// Values on their way out of the guest and into it.
import { explainError } from './errors.ts';
import { FrameFlag } from './frames.ts';
import { host, type Bytes } from './host.ts';

type Values = typeof import('../values/values.unit.ts');

export function toPlain(value: object): unknown {
  explainError(value);
  return loadUnit<Values>('values').toPlain(value);
}

/** Sends a value with its structured-clone types. Most values need no tags for that. */
export function sendCloned(
  kind: number,
  flags: number,
  id: number,
  target: number,
  value: unknown,
  bytes?: Bytes,
): void {
  if (host.isPlain(value)) return host.send(kind, flags, id, target, value, bytes);
  const tagged = loadUnit<Values>('values').toTagged(value);
  host.send(kind, flags | FrameFlag.Tagged, id, target, tagged, bytes);
}

export const untag = (value: unknown, tagged: boolean | number): unknown =>
  tagged ? loadUnit<Values>('values').fromTagged(value) : value;
