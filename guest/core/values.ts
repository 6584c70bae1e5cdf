// Values on their way out of the guest and into it.
import { frame_flag } from '../../src/wire/numbers.ts';
import { explainError } from './errors.ts';
import { host, type Bytes } from './host.ts';
import { lazyUnit } from './units.ts';

export function toPlain(value: object): unknown {
  explainError(value);
  return lazyUnit('values').toPlain(value);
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
  const tagged = lazyUnit('values').toTagged(value);
  host.send(kind, flags | frame_flag.FRAME_IS_TAGGED, id, target, tagged, bytes);
}

export const untag = (value: unknown, tagged: boolean | number): unknown =>
  tagged ? lazyUnit('values').fromTagged(value) : value;
