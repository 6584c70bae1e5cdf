// timers and timers/promises.
import { timers } from '../core/core.unit.ts';
import type { AbortSignal } from '../web/abort.unit.ts';
import { abortError } from './errors.ts';

type Options = { signal?: AbortSignal; ref?: boolean };

function wait<Value>(
  start: (done: () => void) => ReturnType<typeof timers.setTimeout>,
  value: Value,
  { signal, ref = true }: Options = {},
): Promise<Value> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) throw abortError(signal.reason);
    const onAbort = (): void => {
      timers.clearTimeout(timer);
      reject(abortError(signal!.reason));
    };
    const timer = start(() => {
      signal?.removeEventListener('abort', onAbort);
      resolve(value);
    });
    if (!ref) timer.unref();
    signal?.addEventListener('abort', onAbort);
  });
}

const sleep = (delay?: number, value?: unknown, options?: Options): Promise<unknown> =>
  wait((done) => timers.setTimeout(done, delay), value, options);

const promises = {
  setTimeout: sleep,
  setImmediate: (value?: unknown, options?: Options) => wait(timers.setImmediate, value, options),
  async *setInterval(delay?: number, value?: unknown, options?: Options) {
    for (;;) yield await sleep(delay, value, options);
  },
  scheduler: {
    wait: (delay: number, options?: Options) => sleep(delay, undefined, options),
    yield: () => wait(timers.setImmediate, undefined),
  },
};

const { clearImmediate, clearInterval, clearTimeout, setImmediate, setInterval, setTimeout } =
  timers;

export default {
  clearImmediate,
  clearInterval,
  clearTimeout,
  setImmediate,
  setInterval,
  setTimeout,
  promises,
};
