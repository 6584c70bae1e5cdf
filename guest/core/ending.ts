// Decides when a run is over, and sends its value or its error. Work that the program started goes
// on after it has returned: docs/guest.md has the rules, and the supervisor keeps the time limits.
import { frame_flag, frame_kind, pending_work } from '../../src/wire/numbers.ts';
import { acceptCalls, closeCalls, hasOpenCalls, nameOf, openCalls } from './calls.ts';
import { forgetUnreadContent, unreadContent } from './content.ts';
import { describeError } from './errors.ts';
import { host } from './host.ts';
import { ignoreFramesUntil } from './loop.ts';
import { hasTimer, liveTimers, unscheduleAll, type Timer } from './timer-queue.ts';
import { Timeout } from './timers.ts';
import { lazyUnit, type ErrorReport } from './units.ts';
import { sendCloned } from './values.ts';

export interface EndingSettings {
  cloneValue?: boolean;
  timeoutMs: number;
  inSession?: boolean;
}

let settings: EndingSettings;
/** Sent only when a turn ends, because an unhandled rejection in the same turn fails the run. */
let returned: { value: unknown } | undefined;
/** What the supervisor was last told that the program waits for. */
let reportedWork: pending_work | undefined;
/** In a session it is sent only when the turn ends, so that no code is left running after it. */
let failure: ErrorReport | undefined;
let isDone = false;

export function configureEnding(given: EndingSettings): void {
  settings = given;
  if (!isDone) return;
  returned = reportedWork = failure = undefined;
  isDone = false;
  acceptCalls();
  forgetUnreadContent();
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

const doneFlags = (): number => (settings.inSession ? frame_flag.FRAME_AWAITS_START : 0);

/** A session's next run must inherit no call and no timer. */
function markDone(): void {
  isDone = true;
  if (!settings.inSession) return;
  closeCalls();
  unscheduleAll();
  ignoreFramesUntil(frame_kind.FRAME_START);
}

function sendFailure(): void {
  sendLeftovers(true);
  host.send(frame_kind.FRAME_DONE, frame_flag.FRAME_IS_ERROR | doneFlags(), 0, 0, failure);
  markDone();
  host.flush();
}

export function fail(thrown: unknown): void {
  if (isDone || failure) return;
  failure = describeError(thrown);
  if (settings.inSession) closeCalls();
  else sendFailure();
}

export function noteReturn(value: unknown): void {
  // A program whose last statement is `setTimeout(...)` does not mean that as its value.
  returned = { value: value instanceof Timeout ? undefined : value };
}

/** Sends the value now, and drops whatever work is left. */
export function finish(): void {
  if (!returned || isDone || failure) return;
  try {
    sendLeftovers(false);
    (settings.cloneValue ? sendCloned : host.send)(
      frame_kind.FRAME_DONE,
      doneFlags(),
      0,
      0,
      returned.value,
    );
    markDone();
  } catch (thrown) {
    failure = describeError(thrown);
    sendFailure();
  }
}

/** For the end of a turn: sends the value if the program has returned and has no work left. */
export function endIfIdle(): void {
  if (failure && !isDone) return sendFailure();
  if (!returned || isDone) return;
  const waitsForTimers = returned.value === undefined && hasTimer(isWorthWaitingFor);
  if (!waitsForTimers && !hasOpenCalls()) return finish();
  const work = waitsForTimers ? pending_work.PENDING_TIMERS : pending_work.PENDING_CALLS;
  if (work !== reportedWork) host.send(frame_kind.FRAME_RETURNED, 0, 0, (reportedWork = work));
}

/** Ends the run here and now, with that error or without a value. */
export function exitRun(error: Error | undefined): never {
  // The worker never gets back to its loop, so it cannot serve a session's next run.
  settings.inSession = false;
  if (error) fail(error);
  if (failure && !isDone) sendFailure();
  noteReturn(undefined);
  finish();
  host.flush();
  // No reply will come: the supervisor ends this worker.
  for (;;) host.awaitReply();
}
