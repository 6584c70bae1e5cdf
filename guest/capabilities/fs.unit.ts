// node:fs and node:fs/promises. Each function comes as a promise, with a callback, and as ...Sync.
import { copyAsync, copySync } from './copy.ts';
import { Dirent, Stats } from './entries.ts';
import { constants, requests, type Request } from './requests.ts';
import { workspace } from './workspace.ts';

type Prepare = (...args: unknown[]) => Request;
type Callback = (error: unknown, result?: unknown) => void;

/** The host sends `errno` and `syscall` as data, and Node has them on the error itself. */
function rethrow(thrown: unknown): never {
  const error = thrown as Error & { data?: object; code?: string; syscall?: string };
  Object.assign(error, error.data);
  delete error.data;
  if (error.code === 'EISDIR' && error.syscall === 'rm') error.code = 'ERR_FS_EISDIR';
  throw error;
}

function withPromise(prepare: Prepare): (...args: unknown[]) => Promise<unknown> {
  return (...args) => {
    try {
      const { operation, input, content, finish } = prepare(...args);
      return workspace()
        .call(operation, input, content)
        .then(({ value, bytes }) => (finish ? finish(value, bytes) : value), rethrow);
    } catch (error) {
      return Promise.reject(error);
    }
  };
}

function withCallback(start: (...args: unknown[]) => Promise<unknown>) {
  return (...args: unknown[]): Promise<unknown> | undefined => {
    if (typeof args.at(-1) !== 'function') return start(...args);
    const callback = args.pop() as Callback;
    start(...args).then((result) => callback(null, result), callback);
  };
}

function blocking(prepare: Prepare): (...args: unknown[]) => unknown {
  return (...args) => {
    const { operation, input, content, finish } = prepare(...args);
    try {
      const { value, bytes } = workspace().callSync(operation, input, content);
      return finish ? finish(value, bytes) : value;
    } catch (error) {
      const mayBeMissing = (args[1] as { throwIfNoEntry?: boolean })?.throwIfNoEntry === false;
      return mayBeMissing && (error as { code?: string }).code === 'ENOENT'
        ? undefined
        : rethrow(error);
    }
  };
}

function existsSync(path: unknown): boolean {
  const files = workspace();
  try {
    files.callSync('access', requests.access(path).input);
    return true;
  } catch {
    return false;
  }
}

export const promises: Record<string, unknown> = { constants };
export const fs: Record<string, unknown> = { promises, constants, Dirent, Stats, existsSync };

for (const [name, prepare] of Object.entries(requests) as [string, Prepare][]) {
  const start = withPromise(prepare);
  promises[name] = start;
  fs[name] = withCallback(start);
  fs[`${name}Sync`] = blocking(prepare);
}

promises.cp = (...args: unknown[]) => copyAsync((name) => promises[name], args);
fs.cp = withCallback(promises.cp as (...args: unknown[]) => Promise<unknown>);
fs.cpSync = (...args: unknown[]) => copySync((name) => fs[`${name}Sync`], args);
