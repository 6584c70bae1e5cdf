// A file function is written once, as a generator of requests to the host. Two drivers run it: one
// blocks for each reply, and the other awaits it.
import { workspace } from './workspace.ts';

export type Content = string | ArrayBuffer | ArrayBufferView;

interface Request {
  operation: string;
  input: Record<string, unknown>;
  content?: Content;
}

interface Reply<Value> {
  value: Value;
  bytes: ArrayBuffer | undefined;
}

/** A promise can be yielded too, but only the asynchronous driver waits for it. */
export type Steps<Result = void> = Generator<Request | Promise<unknown>, Result, unknown>;

export type FileFunction<Result = unknown> = (...args: never[]) => Steps<Result>;
type Callback = (error: unknown, ...results: unknown[]) => void;

/** The host sends `errno` and `syscall` as data, and Node has them on the error itself. */
function asNodeError(thrown: unknown): Error {
  const error = thrown as Error & { data?: object; code?: string; syscall?: string };
  Object.assign(error, error.data);
  delete error.data;
  if (error.code === 'EISDIR' && error.syscall === 'rm') error.code = 'ERR_FS_EISDIR';
  return error;
}

/** Makes one request. src/providers/workspace/files.c lists the operations. */
export function* ask<Value = undefined>(
  operation: string,
  input: Request['input'],
  content?: Content,
): Steps<Reply<Value>> {
  try {
    return (yield { operation, input, content }) as Reply<Value>;
  } catch (thrown) {
    throw asNodeError(thrown);
  }
}

/** Waits for what a function of the program's has returned, if that is a promise. */
export function* waitFor<Value>(value: Value | Promise<Value>): Steps<Value> {
  return (value instanceof Promise ? yield value : value) as Value;
}

/** Gives undefined in place of an error with one of these codes. */
export function* unless<Result>(codes: string[], steps: Steps<Result>): Steps<Result | undefined> {
  try {
    return yield* steps;
  } catch (error) {
    if (codes.includes((error as { code: string }).code)) return undefined;
    throw error;
  }
}

/** A file function that needs nothing from the host. */
export function local<Args extends unknown[], Result>(
  action: (...args: Args) => Result,
): (...args: Args) => Steps<Result> {
  // eslint-disable-next-line require-yield
  return function* (...args) {
    return action(...args);
  };
}

export function runBlocking<Result>(steps: Steps<Result>): Result {
  let step = steps.next();
  while (!step.done) {
    const request = step.value;
    if (request instanceof Promise)
      throw new TypeError('A Sync function cannot wait for a promise');
    let reply;
    try {
      reply = workspace().callSync(request.operation, request.input, request.content);
    } catch (error) {
      step = steps.throw(error);
      continue;
    }
    step = steps.next(reply);
  }
  return step.value;
}

export async function runAsync<Result>(steps: Steps<Result>): Promise<Result> {
  let step = steps.next();
  while (!step.done) {
    const request = step.value;
    let reply;
    try {
      reply = await (request instanceof Promise
        ? request
        : workspace().call(request.operation, request.input, request.content));
    } catch (error) {
      step = steps.throw(error);
      continue;
    }
    step = steps.next(reply);
  }
  return step.value;
}

/** Returns a promise if there is no callback. `spread` makes the callback's arguments. */
export function withCallback<Result>(
  steps: FileFunction<Result>,
  spread = (result: Result): unknown[] => [result],
): (...args: never[]) => Promise<Result> | undefined {
  return (...args) => {
    const callback = typeof args.at(-1) === 'function' ? (args.pop()! as Callback) : undefined;
    const result = runAsync(steps(...args));
    if (!callback) return result;
    result.then((value) => callback(null, ...spread(value)), callback);
  };
}
