// node:fs and node:fs/promises. Each function comes as a promise, with a callback, and as ...Sync.
import { defineLazy } from '../core/core.unit.ts';
import { constants } from './arguments.ts';
import { cp } from './copy.ts';
import { descriptorFunctions, transferFunctions, type Transfer } from './descriptor-functions.ts';
import { Dir } from './dir.ts';
import { Dirent, Stats } from './entries.ts';
import { FileHandle, fileStreams } from './file-handle.ts';
import { pathFunctions } from './path-functions.ts';
import { runAsync, runBlocking, withCallback, type FileFunction, type Steps } from './steps.ts';
import { workspace } from './workspace.ts';

// For the units that load later, which must share this one's classes and open files.
export { Dirent };
export { OpenFile } from './open-file.ts';
export { describe, list } from './path-functions.ts';

function* glob(patterns: unknown, options?: object): Steps<unknown[]> {
  return yield* loadUnit<typeof import('./glob.unit.ts')>('glob').glob(patterns, options);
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
  Dir,
  Dirent,
  Stats,
  existsSync,
  exists(path: unknown, callback: (exists: boolean) => void): void {
    const exists = existsSync(path);
    void Promise.resolve(exists).then(callback);
  },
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
  fs[name] = withCallback(steps);
  fs[`${name}Sync`] = (...args: never[]) => runBlocking(steps(...args));
}

for (const [name, steps] of Object.entries<FileFunction<Transfer>>(transferFunctions)) {
  fs[name] = withCallback(steps, (transfer) => transfer);
  fs[`${name}Sync`] = (...args: never[]) => runBlocking(steps(...args))[0];
}

for (const name of ['realpath', 'realpathSync']) Object.assign(fs[name]!, { native: fs[name] });
