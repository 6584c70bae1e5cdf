// Decides when a run is over, and sends its value or its error. Work that the program started goes
// on after it has returned: docs/guest.md has the rules, and the supervisor keeps the time limits.
import { frame_flag, frame_kind, pending_work } from '../../src/wire/numbers.ts';
import { hasOpenCalls, nameOf, openCalls } from './calls.ts';
import { unreadContent } from './content.ts';
import { describeError } from './errors.ts';
import { host } from './host.ts';
import { hasTimer, liveTimers, type Timer } from './timer-queue.ts';
import { Timeout } from './timers.ts';
import { lazyUnit } from './units.ts';
import { sendCloned } from './values.ts';

export interface EndingSettings {
  cloneValue?: boolean;
  timeoutMs: number;
}

let settings: EndingSettings;
/** Sent only when a turn ends, because an unhandled rejection in the same turn fails the run. */
let returned: { value: unknown } | undefined;
/** What the supervisor was last told that the program waits for. */
let reportedWork: pending_work | undefined;
let isDone = false;

export function configureEnding(given: EndingSettings): void {
  settings = given;
}

const hasRef = (timer: Timer): boolean => timer.handle.hasRef();
const isWorthWaitingFor = (timer: Timer): boolean =>
  !timer.repeats && hasRef(timer) && timer.delay < settings.timeoutMs;

/** A failed program's calls and timers are not listed, since its error says that it did not finish. */
function sendLeftovers(hasFailed: boolean): void {
  const hasDropped = !hasFailed && (hasOpenCalls() || hasTimer(hasRef));
  if (!hasDropped && !unreadContent.count) return;
  try {
    const timers = hasDropped ? liveTimers().filter(hasRef) : [];

    const calls = hasDropped
      ? openCalls().map(({ tool, error }) => ({ fn: nameOf(tool), error }))
      : [];
    const leftovers = lazyUnit('leftovers').describeLeftovers({ calls, timers }, unreadContent);
    host.send(frame_kind.FRAME_LEFTOVERS, 0, 0, 0, leftovers);
  } catch {
    // The program has broken the built-ins that a full report needs.
    host.send(frame_kind.FRAME_LEFTOVERS, 0, 0, 0, { dropped: ['some work or content'] });
  }
}

export function fail(thrown: unknown): void {
  if (isDone) return;
  isDone = true;
  const report = describeError(thrown);
  sendLeftovers(true);
  host.send(frame_kind.FRAME_DONE, frame_flag.FRAME_IS_ERROR, 0, 0, report);
  host.flush();
}

export function noteReturn(value: unknown): void {
  // A program whose last statement is `setTimeout(...)` does not mean that as its value.
  returned = { value: value instanceof Timeout ? undefined : value };
}

/** Sends the value now, and drops whatever work is left. */
export function finish(): void {
  if (!returned || isDone) return;
  try {
    sendLeftovers(false);
    (settings.cloneValue ? sendCloned : host.send)(frame_kind.FRAME_DONE, 0, 0, 0, returned.value);
    isDone = true;
  } catch (thrown) {
    fail(thrown);
  }
}

/** For the end of a turn: sends the value if the program has returned and has no work left. */
export function endIfIdle(): void {
  if (!returned || isDone) return;
  const waitsForTimers = returned.value === undefined && hasTimer(isWorthWaitingFor);
  if (!waitsForTimers && !hasOpenCalls()) return finish();
  const work = waitsForTimers ? pending_work.PENDING_TIMERS : pending_work.PENDING_CALLS;
  if (work !== reportedWork) host.send(frame_kind.FRAME_RETURNED, 0, 0, (reportedWork = work));
}

/** Ends the run here and now, with that error or without a value. */
export function exitRun(error: Error | undefined): never {
  if (error) fail(error);
  noteReturn(undefined);
  finish();
  host.flush();
  // No reply will come: the supervisor ends this worker.
  for (;;) host.awaitReply();
}
