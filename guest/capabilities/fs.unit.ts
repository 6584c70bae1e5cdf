// node:fs and node:fs/promises. Each function comes as a promise, with a callback, and as ...Sync.
import { defineLazy } from '../core/core.unit.ts';
import { constants } from './arguments.ts';
import { cp } from './copy.ts';
import { descriptorFunctions, transferFunctions, type Transfer } from './descriptor-functions.ts';
import { Dirent, Stats } from './entries.ts';
import { FileHandle, fileStreams } from './file-handle.ts';
import { pathFunctions } from './path-functions.ts';
import { runAsync, runBlocking, type Steps } from './steps.ts';
import { workspace } from './workspace.ts';

// For the units that load later, which must share this one's classes and open files.
export { Dirent };
export { OpenFile } from './open-file.ts';
export { describe, list } from './path-functions.ts';

type FileFunction<Result = unknown> = (...args: never[]) => Steps<Result>;
type Callback = (error: unknown, ...results: unknown[]) => void;

function* glob(patterns: unknown, options?: object): Steps<unknown[]> {
  return yield* loadUnit<typeof import('./glob.unit.ts')>('glob').glob(patterns, options);
}

/** Returns a promise if there is no callback. `spread` makes the callback's arguments. */
function withCallback<Result>(steps: FileFunction<Result>, spread: (result: Result) => unknown[]) {
  return (...args: never[]): Promise<Result> | undefined => {
    const callback = typeof args.at(-1) === 'function' ? (args.pop()! as Callback) : undefined;
    const result = runAsync(steps(...args));
    if (!callback) return result;
    result.then((value) => callback(null, ...spread(value)), callback);
  };
}

function existsSync(path: unknown): boolean {
  // Without a workspace the answer is an error that says how to get one, and not `false`.
  workspace();
  try {
    runBlocking(pathFunctions.access(path));
    return true;
  } catch {
    return false;
  }
}

export const promises: Record<string, unknown> = {
  constants,
  open: async (...args: Parameters<typeof descriptorFunctions.open>) =>
    new FileHandle(await runAsync(descriptorFunctions.open(...args))),
  async *glob(patterns: unknown, options?: object) {
    yield* await runAsync(glob(patterns, options));
  },
};

export const fs: Record<string, unknown> = {
  promises,
  constants,
  Dirent,
  Stats,
  existsSync,
  createReadStream: (path: unknown, options?: object) =>
    new (fileStreams().ReadStream)(path, options),
  createWriteStream: (path: unknown, options?: object) =>
    new (fileStreams().WriteStream)(path, options),
};
for (const name of ['ReadStream', 'WriteStream'] as const)
  defineLazy(fs, name, () => fileStreams()[name]);

const byPath: Record<string, FileFunction> = { ...pathFunctions, cp };
for (const [name, steps] of Object.entries(byPath))
  promises[name] = (...args: never[]) => runAsync(steps(...args));

for (const [name, steps] of Object.entries<FileFunction>({
  ...byPath,
  ...descriptorFunctions,
  glob,
})) {
  fs[name] = withCallback(steps, (result) => [result]);
  fs[`${name}Sync`] = (...args: never[]) => runBlocking(steps(...args));
}

for (const [name, steps] of Object.entries<FileFunction<Transfer>>(transferFunctions)) {
  fs[name] = withCallback(steps, (transfer) => transfer);
  fs[`${name}Sync`] = (...args: never[]) => runBlocking(steps(...args))[0];
}
