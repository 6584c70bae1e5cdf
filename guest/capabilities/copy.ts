// `cp`, made of the other file functions.
import { pathOf } from './arguments.ts';
import type { Stats } from './entries.ts';
import { describe, list, pathFunctions as fs } from './path-functions.ts';
import { ask, unless, waitFor, type Steps } from './steps.ts';
import { absolute, ROOT } from './workspace.ts';

interface Options {
  recursive?: boolean;
  force?: boolean;
  errorOnExist?: boolean;
  filter?(from: string, to: string): unknown;
}

const failure = (code: string, message: string, path: string): Error =>
  Object.assign(new Error(`cp: ${message}: '${path}'`), { code: `ERR_FS_${code}`, path });

function checkNotWithin(from: string, to: string): void {
  if (`${absolute(ROOT, to)}/`.startsWith(`${absolute(ROOT, from)}/`))
    throw failure('CP_EINVAL', 'cannot copy onto or into itself', to);
}

function checkKinds(source: Stats, to: string, target: Stats | undefined): void {
  if (!target || source.isDirectory() === target.isDirectory()) return;
  throw source.isDirectory()
    ? failure('CP_DIR_TO_NON_DIR', 'cannot replace a file with a folder', to)
    : failure('CP_NON_DIR_TO_DIR', 'cannot replace a folder with a file', to);
}

function* copyFolder(
  from: string,
  source: Stats,
  to: string,
  exists: boolean,
  options: Options,
): Steps {
  if (!exists) {
    // The reply has a path only if a link was followed, which may have led into the source.
    const { value } = yield* ask<string | undefined>('mkdir', {
      path: to,
      mode: source.mode | 0o700,
      recursive: false,
    });
    checkNotWithin(source.realPath ?? from, value ?? to);
  }
  const entries = yield* list(from, false);
  for (const [name] of entries) {
    const within = (folder: string): string => `${folder.replace(/\/$/, '')}/${name}`;
    yield* copyEntry(within(from), within(to), options);
  }
}

function* copyEntry(from: string, to: string, options: Options, isTop = false): Steps {
  if (options.filter && !(yield* waitFor(options.filter(from, to)))) return;
  const source = yield* describe('lstat', from);
  const target = yield* unless(['ENOENT'], describe('lstat', to));
  checkNotWithin(source.realPath ?? from, target?.realPath ?? to);
  checkKinds(source, to, target);
  if (source.isDirectory() && !options.recursive)
    throw failure('EISDIR', 'copying a folder needs { recursive: true }', from);
  if (isTop && !target) yield* fs.mkdir(`${to}/..`, { recursive: true });

  if (source.isDirectory()) {
    yield* copyFolder(from, source, to, !!target, options);
  } else if (target && options.force === false) {
    if (options.errorOnExist) throw failure('CP_EEXIST', 'the file exists', to);
  } else {
    if (target && (source.isSymbolicLink() || target.isSymbolicLink())) yield* fs.unlink(to);
    yield* source.isSymbolicLink()
      ? fs.symlink(yield* fs.readlink(from), to)
      : fs.copyFile(from, to);
  }
}

export function* cp(from: unknown, to: unknown, options?: Options | null): Steps {
  yield* copyEntry(pathOf(from), pathOf(to), options ?? {}, true);
}
