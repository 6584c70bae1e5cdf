// The event loop. A turn is one frame or one timer, and then every microtask that follows from it.
import { Map, newTable, unbind } from './builtins.ts';
import { host, type Frame } from './host.ts';

const handlers = newTable<(frame: Frame) => void>();
let handleUncaught: (thrown: unknown) => void = (thrown) => {
  throw thrown;
};
let handleTurnEnd = (): void => {};

const rejections = new Map<Promise<unknown>, unknown>();
const mapSet = unbind(rejections.set);
const mapDelete = unbind(rejections.delete);
const mapForEach = unbind(rejections.forEach);
let mayHaveRejections = false;
let awaitedKind = 0;
/** The tasks that wait for the microtask queue to empty. */
let deferred: (() => void)[] | undefined;

export function onFrame(kind: number, handler: (frame: Frame) => void): void {
  handlers[kind] = handler;
}

/** Sets the handler for exceptions and rejections that nobody caught. */
export function onUncaught(handler: (thrown: unknown) => void): void {
  handleUncaught = handler;
}

/** Sets what runs once a turn's microtasks are done. */
export function onTurnEnd(handler: () => void): void {
  handleTurnEnd = handler;
}

export function reportUncaught(thrown: unknown): void {
  handleUncaught(thrown);
}

export function trackRejection(promise: Promise<unknown>, reason: unknown, handled: boolean): void {
  if (handled) mapDelete(rejections, promise);
  else mapSet(rejections, promise, reason);
  mayHaveRejections = true;
}

function reportRejection(reason: unknown, promise: Promise<unknown>): void {
  mapDelete(rejections, promise);
  handleUncaught(reason);
}

/** Queues each task as a microtask, by index, since a program may have replaced `forEach`. */
export function enqueueAll(tasks: (() => void)[]): void {
  for (let i = 0; i < tasks.length; i++) host.enqueueJob(tasks[i]);
}

/** Runs the task in this turn, but only once no microtask is left. */
export function afterMicrotasks(task: () => void): void {
  (deferred ??= []).push(task);
}

function runMicrotasks(): void {
  for (;;) {
    try {
      host.runJobs();
      if (!deferred) return;
      enqueueAll(deferred);
      deferred = undefined;
    } catch (thrown) {
      handleUncaught(thrown);
    }
  }
}

export function takeTurn<Argument>(task: (argument: Argument) => void, argument: Argument): void {
  try {
    task(argument);
  } catch (thrown) {
    handleUncaught(thrown);
  }
  runMicrotasks();
  if (mayHaveRejections) {
    mayHaveRejections = false;
    mapForEach(rejections, reportRejection);
  }
  handleTurnEnd();
}

/** Between a session's runs, what was on its way to the last run is dropped. */
export function ignoreFramesUntil(kind: number): void {
  awaitedKind = kind;
}

export function handleFrame(frame: Frame): void {
  if (awaitedKind && frame.kind !== awaitedKind) return;
  awaitedKind = 0;
  takeTurn(handlers[frame.kind]!, frame);
}
