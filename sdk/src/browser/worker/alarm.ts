// Wakes the core's timers, through one timer of the browser's.
import { makeLater, now } from './link.ts';

/** Taken before the core puts its own in their place. */
const { setTimeout, clearTimeout } = globalThis;

let onDue = (): void => {};
let alarmAt = Infinity;
let pending: ReturnType<typeof setTimeout> | undefined;

export function onAlarm(handler: () => void): void {
  onDue = handler;
}

function ring(): void {
  alarmAt = Infinity;
  onDue();
}

/** A browser delays nested timers by 4 ms, but not messages. */
const ringSoon = makeLater(ring);

export function setAlarm(at: number): void {
  if (at === alarmAt) return;
  alarmAt = at;
  clearTimeout(pending);
  if (at <= now()) ringSoon();
  else if (at < Infinity) pending = setTimeout(ring, Math.ceil(at - now()));
}
