// Each of Node's file functions as a request to the host. fs.unit.ts decides how to wait for it.
import { host } from '../core/core.unit.ts';
import { Dirent, Stats, type RawStats } from './entries.ts';
import { absolute, ROOT } from './workspace.ts';

type Content = string | ArrayBuffer | ArrayBufferView;

export interface Request {
  operation: string;
  input: Record<string, unknown>;
  content?: Content;
  /** Makes the function's result from the host's. */
  finish?(value: unknown, bytes: ArrayBuffer | undefined): unknown;
}

interface Options {
  encoding?: string | null;
  flag?: string;
  mode?: number | string;
  recursive?: boolean;
  force?: boolean;
  withFileTypes?: boolean;
}

export const constants = { F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4, COPYFILE_EXCL: 1 };

const UTF8 = /^utf-?8$/i;

const invalid = (code: string, message: string): TypeError =>
  Object.assign(new TypeError(message), { code: `ERR_INVALID_ARG_${code}` });

export function pathOf(given: unknown): string {
  const url = given as { protocol?: unknown; pathname: string } | null | undefined;
  const path = url?.protocol === 'file:' ? decodeURIComponent(url.pathname) : given;
  if (typeof path !== 'string') throw invalid('TYPE', 'A path must be a string or a file: URL');
  if (path.includes('\0')) throw invalid('VALUE', 'A path must not contain null bytes');
  return path;
}

const optionsOf = (given?: Options | string | null): Options =>
  typeof given === 'string' ? { encoding: given } : (given ?? {});

function modeOf(given: number | string | undefined): number | undefined {
  const mode = typeof given === 'string' ? parseInt(given, 8) : given;
  if (mode === undefined || (Number.isInteger(mode) && mode >= 0)) return mode;
  throw invalid('VALUE', 'A mode must be an integer or an octal string');
}

function isText(encoding: Options['encoding']): boolean {
  if (!encoding) return false;
  if (UTF8.test(encoding)) return true;
  throw invalid('VALUE', `The encoding '${encoding}' is not supported: use utf8, or a Buffer`);
}

const toBuffer = (content: ArrayBuffer | string, encoding?: string): unknown =>
  loadUnit<typeof import('../node/buffer-class.unit.ts')>('buffer-class').Buffer.from(
    content,
    encoding,
  );

function write(path: unknown, content: unknown, options: Options, usualFlag: string): Request {
  if (typeof content === 'string') {
    if (options.encoding && !UTF8.test(options.encoding))
      content = toBuffer(content, options.encoding);
  } else if (!ArrayBuffer.isView(content) && !(content instanceof ArrayBuffer)) {
    throw invalid('TYPE', 'The data must be a string, a Buffer, a TypedArray or a DataView');
  }
  const flag = options.flag ?? usualFlag;
  if (!/^[wa]x?\+?$/.test(flag)) throw invalid('VALUE', `The flag '${flag}' is not w, wx, a or ax`);
  return {
    operation: flag.startsWith('a') ? 'appendFile' : 'writeFile',
    input: { path: pathOf(path), exclusive: flag.includes('x'), mode: modeOf(options.mode) },
    content: content as Content,
  };
}

function toEntries(folder: string, listing: (string | number)[], withTypes?: boolean): unknown[] {
  const modes = new Map<string, number>();
  for (let i = 0; i < listing.length; i += 2)
    modes.set(listing[i] as string, listing[i + 1] as number);
  const names = [...modes.keys()].sort();
  return withTypes ? names.map((name) => new Dirent(folder, name, modes.get(name)!)) : names;
}

const onPath = (operation: string, path: unknown, more?: object): Request => ({
  operation,
  input: { path: pathOf(path), ...more },
});

const describe = (operation: string, path: unknown): Request => ({
  ...onPath(operation, path),
  finish: (raw) => new Stats(pathOf(path), raw as RawStats),
});

export const requests = {
  readFile(path: unknown, options?: Options | string): Request {
    const asText = isText(optionsOf(options).encoding);
    return {
      operation: 'readFile',
      input: { path: pathOf(path) },
      finish: (_, bytes) => (asText ? host.decodeText(bytes!) : toBuffer(bytes!)),
    };
  },
  readdir(path: unknown = '.', options?: Options | string): Request {
    const { recursive, withFileTypes } = optionsOf(options);
    return {
      ...onPath('readdir', path, { recursive: !!recursive }),
      finish: (listing) => toEntries(pathOf(path), listing as (string | number)[], withFileTypes),
    };
  },
  readlink: (path: unknown) => onPath('readlink', path),
  stat: (path: unknown) => describe('stat', path),
  lstat: (path: unknown) => describe('lstat', path),
  /** No link is followed, so a path that can be reached is its own real one. */
  realpath: (path: unknown): Request => ({
    ...onPath('access', path),
    finish: () => absolute(ROOT, pathOf(path)),
  }),
  access: (path: unknown) => onPath('access', path),

  writeFile: (path: unknown, data: unknown, options?: Options | string) =>
    write(path, data, optionsOf(options), 'w'),
  appendFile: (path: unknown, data: unknown, options?: Options | string) =>
    write(path, data, optionsOf(options), 'a'),
  copyFile: (path: unknown, to: unknown, mode = 0) =>
    onPath('copyFile', path, { to: pathOf(to), exclusive: !!(mode & constants.COPYFILE_EXCL) }),

  mkdir(path: unknown, given?: Options | number): Request {
    const { mode, recursive } = typeof given === 'number' ? { mode: given } : optionsOf(given);
    return onPath('mkdir', path, { mode: modeOf(mode), recursive: !!recursive });
  },
  rename: (path: unknown, to: unknown) => onPath('rename', path, { to: pathOf(to) }),
  symlink: (target: unknown, path: unknown) => onPath('symlink', path, { target: pathOf(target) }),
  chmod: (path: unknown, mode: number | string) => onPath('chmod', path, { mode: modeOf(mode) }),
  unlink: (path: unknown) => onPath('unlink', path),
  rm: (path: unknown, options?: Options) =>
    onPath('rm', path, { recursive: !!options?.recursive, force: !!options?.force }),
  rmdir: (path: unknown, options?: Options) =>
    options?.recursive ? onPath('rm', path, { recursive: true }) : onPath('rmdir', path),
};
