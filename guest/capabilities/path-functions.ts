// Node's file functions that take a path. fs.unit.ts makes the three forms of each.
import {
  checkOffset,
  constants,
  contentOf,
  decode,
  encodeName,
  flagsOf,
  modeOf,
  optionsOf,
  pathOf,
  type Options,
} from './arguments.ts';
import { Dir } from './dir.ts';
import { Dirent, Stats, type RawStats } from './entries.ts';
import { OpenFile } from './open-file.ts';
import { ask, unless, waitFor, type Steps } from './steps.ts';
import { absolute, ROOT } from './workspace.ts';

type Given = Options | string | null;

/** For an operation without a result. */
function* onPath(operation: string, path: unknown, more?: object): Steps {
  yield* ask(operation, { path: pathOf(path), ...more });
}

/** Opens the path for `use`, and closes it afterwards. A descriptor is used as it is. */
function* withFile<Result>(
  given: unknown,
  flags: number,
  mode: number | undefined,
  use: (file: OpenFile) => Steps<Result>,
): Steps<Result> {
  if (OpenFile.isDescriptor(given)) return yield* use(OpenFile.of(given, flags ? 'write' : 'read'));
  const file = yield* OpenFile.open(pathOf(given), flags, mode);
  try {
    return yield* use(file);
  } finally {
    file.close();
  }
}

function iteratorOf(data: unknown): Iterator<unknown> | AsyncIterator<unknown> | undefined {
  if (typeof data !== 'object' || data === null || ArrayBuffer.isView(data)) return undefined;
  const source = data as Partial<Iterable<unknown> & AsyncIterable<unknown>>;
  return source[Symbol.asyncIterator]?.() ?? source[Symbol.iterator]?.();
}

function* write(path: unknown, data: unknown, options: Options, usualFlag: string): Steps {
  const flags = flagsOf(options.flag ?? usualFlag);
  const mode = modeOf(options.mode);
  const chunks = iteratorOf(data);
  if (chunks) {
    return yield* withFile(path, flags, mode, function* (file) {
      for (let step; !(step = yield* waitFor(chunks.next())).done;)
        yield* file.write(contentOf(step.value, options.encoding));
    });
  }
  const content = contentOf(data, options.encoding);
  const { O_APPEND, O_CREAT, O_EXCL, O_TRUNC } = constants;
  const isWhole = flags & O_CREAT && flags & (O_APPEND | O_TRUNC) && !OpenFile.isDescriptor(path);
  if (!isWhole) return void (yield* withFile(path, flags, mode, (file) => file.write(content)));
  const input = { path: pathOf(path), exclusive: !!(flags & O_EXCL), mode };
  yield* ask(flags & O_APPEND ? 'appendFile' : 'writeFile', input, content);
}

export function* describe(operation: 'stat' | 'lstat', path: string): Steps<Stats> {
  return new Stats(path, (yield* ask<RawStats>(operation, { path })).value);
}

const describing = (operation: 'stat' | 'lstat') =>
  function* (path: unknown, options?: Options): Steps<Stats | undefined> {
    const missing = options?.throwIfNoEntry === false ? ['ENOENT', 'ENOTDIR'] : [];
    return yield* unless(missing, describe(operation, pathOf(path)));
  };

/** The entries of a folder with the type bits of each, in the order of their names. */
export function* list(path: string, recursive: boolean): Steps<[name: string, mode: number][]> {
  const { value } = yield* ask<(string | number)[]>('readdir', { path, recursive });
  const modes = new Map<string, number>();
  for (let i = 0; i < value.length; i += 2) modes.set(value[i] as string, value[i + 1] as number);
  return [...modes.keys()].sort().map((name) => [name, modes.get(name)!]);
}

export const pathFunctions = {
  *readFile(path: unknown, given?: Given): Steps<unknown> {
    const { encoding, flag = 'r' } = optionsOf(given);
    if (flag === 'r' && !OpenFile.isDescriptor(path))
      return decode((yield* ask('readFile', { path: pathOf(path) })).bytes!, encoding);
    const bytes = yield* withFile(path, flagsOf(flag), undefined, (file) => file.readRest());
    return decode(bytes.buffer, encoding);
  },
  *readdir(path: unknown = '.', given?: Given): Steps<unknown[]> {
    const { encoding, recursive, withFileTypes } = optionsOf(given);
    const folder = pathOf(path);
    const entries = yield* list(folder, !!recursive);
    return entries.map(([name, mode]) =>
      withFileTypes ? new Dirent(folder, name, mode) : encodeName(name, encoding),
    );
  },
  *opendir(path: unknown, options?: Options): Steps<Dir> {
    const folder = pathOf(path);
    const entries = yield* list(folder, !!options?.recursive);
    return new Dir(
      folder,
      entries.map(([name, mode]) => new Dirent(folder, name, mode)),
    );
  },
  *readlink(path: unknown, given?: Given): Steps<unknown> {
    const { value } = yield* ask<string>('readlink', { path: pathOf(path) });
    return encodeName(value, optionsOf(given).encoding);
  },
  *realpath(path: unknown, given?: Given): Steps<unknown> {
    // The reply has a path only if a link was followed.
    const { value } = yield* ask<string | undefined>('access', { path: pathOf(path) });
    return encodeName(absolute(ROOT, value ?? pathOf(path)), optionsOf(given).encoding);
  },
  stat: describing('stat'),
  lstat: describing('lstat'),
  access: (path: unknown) => onPath('access', path),

  *writeFile(path: unknown, data: unknown, given?: Given): Steps {
    yield* write(path, data, optionsOf(given), 'w');
  },
  *appendFile(path: unknown, data: unknown, given?: Given): Steps {
    yield* write(path, data, optionsOf(given), 'a');
  },
  *truncate(path: unknown, length: unknown = 0): Steps {
    yield* onPath('writeFile', path, { length: checkOffset('len', length) });
  },
  *copyFile(path: unknown, to: unknown, mode = 0): Steps {
    yield* onPath('copyFile', path, {
      to: pathOf(to),
      exclusive: !!(mode & constants.COPYFILE_EXCL),
    });
  },

  *mkdir(path: unknown, given?: Options | number): Steps<string | undefined> {
    const { mode, recursive } = typeof given === 'number' ? { mode: given } : optionsOf(given);
    const { value } = yield* ask<string | undefined>('mkdir', {
      path: pathOf(path),
      mode: modeOf(mode),
      recursive: !!recursive,
    });
    return recursive ? value : undefined;
  },
  *mkdtemp(prefix: unknown, given?: Given): Steps<unknown> {
    const path = `${prefix}${Math.random().toString(36).slice(2, 8).padEnd(6, '0')}`;
    yield* onPath('mkdir', path, { mode: 0o700 });
    return encodeName(path, optionsOf(given).encoding);
  },
  *rename(path: unknown, to: unknown): Steps {
    yield* onPath('rename', path, { to: pathOf(to) });
  },
  *symlink(target: unknown, path: unknown): Steps {
    yield* onPath('symlink', path, { target: pathOf(target) });
  },
  *chmod(path: unknown, mode: number | string): Steps {
    yield* onPath('chmod', path, { mode: modeOf(mode) });
  },
  unlink: (path: unknown) => onPath('unlink', path),
  rm: (path: unknown, options?: Options) =>
    onPath('rm', path, { recursive: !!options?.recursive, force: !!options?.force }),
  rmdir: (path: unknown, options?: Options) =>
    options?.recursive ? onPath('rm', path, { recursive: true }) : onPath('rmdir', path),
};
