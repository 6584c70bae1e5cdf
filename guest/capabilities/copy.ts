// `cp`, made of the other file functions. Each step is yielded, so that it can be awaited or not.
import type { RawStats, Stats } from './entries.ts';
import { pathOf } from './requests.ts';
import { absolute, ROOT } from './workspace.ts';

/** Gives the file function of that name, in the form that the caller can wait for. */
type Lookup = (name: string) => unknown;
type Call = (name: string, ...args: unknown[]) => unknown;
type Steps<Result = void> = Generator<unknown, Result, unknown>;
type Found = Stats & RawStats;

interface Options {
  recursive?: boolean;
  force?: boolean;
  errorOnExist?: boolean;
  filter?(from: string, to: string): unknown;
}

const failure = (code: string, message: string, path: string): Error =>
  Object.assign(new Error(`cp: ${message}: '${path}'`), { code: `ERR_FS_${code}`, path });

function* lookAt(call: Call, path: string): Steps<Found | undefined> {
  try {
    return (yield call('lstat', path)) as Found;
  } catch (error) {
    if ((error as { code?: string }).code === 'ENOENT') return undefined;
    throw error;
  }
}

function checkPair(from: string, source: Found, to: string, target: Found | undefined): void {
  if (`${absolute(ROOT, to)}/`.startsWith(`${absolute(ROOT, from)}/`)) {
    throw failure('CP_EINVAL', 'cannot copy onto or into itself', to);
  }
  if (!target || source.isDirectory() === target.isDirectory()) return;
  throw source.isDirectory()
    ? failure('CP_DIR_TO_NON_DIR', 'cannot replace a file with a folder', to)
    : failure('CP_NON_DIR_TO_DIR', 'cannot replace a folder with a file', to);
}

function* copyEntry(call: Call, from: string, to: string, options: Options, isTop = false): Steps {
  if (options.filter && !(yield options.filter(from, to))) return;
  const source = (yield call('lstat', from)) as Found;
  const target = yield* lookAt(call, to);
  checkPair(from, source, to, target);
  if (source.isDirectory() && !options.recursive) {
    throw failure('EISDIR', 'copying a folder needs { recursive: true }', from);
  }
  if (isTop && !target) yield call('mkdir', `${to}/..`, { recursive: true });
  if (source.isDirectory()) {
    if (!target) yield call('mkdir', to, source.mode | 0o700);
    // Apart from the loop, since QuickJS cannot compile a `yield` in the head of `for...of`.
    const names = (yield call('readdir', from)) as string[];
    for (const name of names) {
      const within = (folder: string): string => `${folder.replace(/\/$/, '')}/${name}`;
      yield* copyEntry(call, within(from), within(to), options);
    }
  } else if (target && options.force === false) {
    if (options.errorOnExist) throw failure('CP_EEXIST', 'the file exists', to);
  } else {
    if (target && (source.isSymbolicLink() || target.isSymbolicLink())) yield call('unlink', to);
    if (source.isSymbolicLink()) yield call('symlink', yield call('readlink', from), to);
    else yield call('copyFile', from, to);
  }
}

function stepsOf(lookup: Lookup, [from, to, options]: unknown[]): Steps {
  const call: Call = (name, ...args) => (lookup(name) as (...args: unknown[]) => unknown)(...args);
  return copyEntry(call, pathOf(from), pathOf(to), (options ?? {}) as Options, true);
}

export function copySync(lookup: Lookup, args: unknown[]): void {
  const steps = stepsOf(lookup, args);
  for (let step = steps.next(); !step.done; step = steps.next(step.value)) {
    if (step.value instanceof Promise) throw new TypeError('The filter of cpSync cannot be async');
  }
}

export async function copyAsync(lookup: Lookup, args: unknown[]): Promise<void> {
  const steps = stepsOf(lookup, args);
  for (let step = steps.next(); !step.done;) {
    step = await Promise.resolve(step.value).then(
      (value) => steps.next(value),
      (error) => steps.throw(error),
    );
  }
}
