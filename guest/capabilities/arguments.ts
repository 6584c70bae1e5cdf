// The arguments that the file functions share: paths, modes, flags, encodings and data.
import { PACKAGES_ROOT } from '../packages/archive.ts';
import { native } from '../web/bytes.ts';
import type { Content } from './steps.ts';

export interface Options {
  encoding?: string | null;
  flag?: string | number;
  mode?: number | string;
  recursive?: boolean;
  force?: boolean;
  withFileTypes?: boolean;
  throwIfNoEntry?: boolean;
  signal?: { aborted: boolean; reason: unknown };
}

// prettier-ignore
export const constants = {
  F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4, COPYFILE_EXCL: 1,
  O_RDONLY: 0, O_WRONLY: 1, O_RDWR: 2, O_CREAT: 64, O_EXCL: 128, O_TRUNC: 512, O_APPEND: 1024,
};

const UTF8 = /^utf-?8$/i;

export const buffers = (): typeof import('../node/buffer-class.unit.ts').Buffer =>
  loadUnit<typeof import('../node/buffer-class.unit.ts')>('buffer-class').Buffer;

export const invalid = (code: 'TYPE' | 'VALUE', message: string): TypeError =>
  Object.assign(new TypeError(message), { code: `ERR_INVALID_ARG_${code}` });

/** A package that reads its own files is mostly after code that hutch could not run anyway. */
function refusePackageFile(path: string): never {
  const need = path.endsWith('.wasm')
    ? 'needs WebAssembly, which hutch lacks'
    : 'cannot read its own files';
  throw Object.assign(new Error(`EACCES: a package ${need}: '${path}'`), { code: 'EACCES', path });
}

export function pathOf(given: unknown): string {
  const url = given as { protocol?: unknown; pathname: string } | null | undefined;
  let path = given instanceof Uint8Array ? native.decodeUtf8(given) : given;
  if (url?.protocol === 'file:') path = decodeURIComponent(url.pathname);
  if (typeof path !== 'string')
    throw invalid('TYPE', 'A path must be a string, a Buffer or a file: URL');
  if (path.includes('\0')) throw invalid('VALUE', 'A path must not contain null bytes');
  return path.startsWith(PACKAGES_ROOT) ? refusePackageFile(path) : path;
}

/** A string is the encoding. Throws for an unknown encoding, or an aborted signal. */
export function optionsOf<Given extends Options>(given?: Given | string | null): Given {
  const options = (typeof given === 'string' ? { encoding: given } : (given ?? {})) as Given;
  const { encoding, signal } = options;
  if (encoding && encoding !== 'buffer' && !UTF8.test(encoding) && !buffers().isEncoding(encoding))
    throw invalid(
      'VALUE',
      `The encoding '${encoding}' is unknown. For others than Buffer's, use TextDecoder`,
    );
  if (!signal?.aborted) return options;
  const error = new Error('The operation was aborted', { cause: signal.reason });
  throw Object.defineProperties(error, {
    name: { value: 'AbortError' },
    code: { value: 'ABORT_ERR' },
  });
}

export function modeOf(given: number | string | undefined): number | undefined {
  const mode = typeof given === 'string' ? parseInt(given, 8) : (given ?? undefined);
  if (mode === undefined || (Number.isInteger(mode) && mode >= 0)) return mode;
  throw invalid('VALUE', 'A mode must be an integer or an octal string');
}

/** The `O_` bits of a flag such as `r+` or `wx`. */
export function flagsOf(given: string | number): number {
  if (typeof given === 'number') return given;
  const { O_APPEND, O_CREAT, O_EXCL, O_RDWR, O_TRUNC, O_WRONLY } = constants;
  if (!/^(rs?|[wa]x?|as)\+?$/.test(given))
    throw invalid('VALUE', `The flag '${given}' is not r, w, wx, a or ax, with or without +`);
  const access = given.endsWith('+') ? O_RDWR : given[0] === 'r' ? 0 : O_WRONLY;
  const creation = given[0] === 'r' ? 0 : O_CREAT | (given[0] === 'w' ? O_TRUNC : O_APPEND);
  return access | creation | (given.includes('x') ? O_EXCL : 0);
}

export function checkOffset(name: string, value: unknown, most = Number.MAX_SAFE_INTEGER): number {
  if (typeof value !== 'number' && typeof value !== 'bigint')
    throw invalid('TYPE', `"${name}" must be a number`);
  if (Number.isInteger(Number(value)) && value >= 0 && value <= most) return Number(value);
  const message = `The value of "${name}" is out of range. It must be an integer from 0 to ${most}. Received ${value}`;
  throw Object.assign(new RangeError(message), { code: 'ERR_OUT_OF_RANGE' });
}

/** A file's bytes as the caller asked for them: a Buffer, or text. */
export function decode(bytes: ArrayBuffer, encoding: Options['encoding']): unknown {
  if (encoding && UTF8.test(encoding)) return native.decodeUtf8(new Uint8Array(bytes));
  const buffer = buffers().from(bytes);
  return encoding && encoding !== 'buffer' ? buffer.toString(encoding) : buffer;
}

/** A file's name in the encoding that the caller asked for. */
export const encodeName = (name: string, encoding: Options['encoding']): unknown =>
  !encoding || UTF8.test(encoding) ? name : decode(buffers().from(name).buffer, encoding);

export function contentOf(data: unknown, encoding: Options['encoding']): Content {
  if (typeof data === 'string')
    return !encoding || UTF8.test(encoding) ? data.toWellFormed() : buffers().from(data, encoding);
  if (data instanceof DataView)
    return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (ArrayBuffer.isView(data) || data instanceof ArrayBuffer) return data;
  throw invalid('TYPE', 'The data must be a string, a Buffer, a TypedArray or a DataView');
}
