// Node's file functions that take a file descriptor.
import { viewOf } from '../web/bytes.ts';
import { buffers, checkOffset, contentOf, flagsOf, invalid, modeOf, pathOf } from './arguments.ts';
import type { Stats } from './entries.ts';
import { OpenFile } from './open-file.ts';
import { describe, pathFunctions } from './path-functions.ts';
import { local, type Steps } from './steps.ts';

interface Extent {
  offset?: unknown;
  length?: unknown;
  position?: unknown;
}

/** What `read` and `write` report: the count of bytes, and the buffer or text they were given. */
export type Transfer = [count: number, data: unknown];

const positionOf = (given: unknown): number | undefined =>
  given === undefined || given === null || Number(given) === -1
    ? undefined
    : checkOffset('position', given);

/** Turns `(offset, length, position)`, or an object of those, into a slice and a position. */
function extentOf(
  buffer: unknown,
  args: unknown[],
): [part: Uint8Array, position: number | undefined] {
  if (!ArrayBuffer.isView(buffer))
    throw invalid('TYPE', 'The buffer must be a Buffer, a TypedArray or a DataView');
  const isObject = typeof args[0] === 'object' && args[0] !== null;
  const { offset, length, position } = (
    isObject ? args[0] : { offset: args[0], length: args[1], position: args[2] }
  ) as Extent;
  const rest = viewOf(buffer).subarray(checkOffset('offset', offset ?? 0, buffer.byteLength));
  return [
    rest.subarray(0, checkOffset('length', length ?? rest.length, rest.length)),
    positionOf(position),
  ];
}

/** Takes `(buffer, offset?, length?, position?)`, `(buffer, options)` or `(options?)`. */
function* read(fd: unknown, buffer?: unknown, ...args: unknown[]): Steps<Transfer> {
  if (!ArrayBuffer.isView(buffer) && args.length === 0) {
    const options = (buffer ?? {}) as { buffer?: unknown };
    return yield* read(fd, options.buffer ?? buffers().alloc(16384), options);
  }
  const [room, position] = extentOf(buffer, args);
  const bytes = yield* OpenFile.of(fd, 'read').read(room.length, position);
  room.set(bytes);
  return [bytes.length, buffer];
}

/**
 * Takes `(buffer, offset, length, position)`, `(buffer, options)` or `(text, position,
 * encoding)`.
 */
function* write(fd: unknown, data: unknown, ...args: unknown[]): Steps<Transfer> {
  const [content, position] =
    typeof data === 'string'
      ? [contentOf(data, args[1] as string), positionOf(args[0])]
      : extentOf(data, args);
  return [yield* OpenFile.of(fd, 'write').write(content, position), data];
}

function* writev(fd: unknown, parts: Uint8Array[], position?: unknown): Steps<Transfer> {
  const whole = buffers().concat(parts.map((part) => viewOf(part)));
  return [yield* OpenFile.of(fd, 'write').write(whole, positionOf(position)), parts];
}

export const transferFunctions = { read, write, writev };

export const descriptorFunctions = {
  *open(path: unknown, flags?: string | number | null, mode?: number | string): Steps<number> {
    return (yield* OpenFile.open(pathOf(path), flagsOf(flags ?? 'r'), modeOf(mode))).fd;
  },
  close: local((fd: unknown) => OpenFile.of(fd, 'close').close()),
  /** Each write has reached the host when it returns. As with `writeFile`, there is no fsync. */
  fsync: local((fd: unknown) => void OpenFile.of(fd, 'fsync')),
  fdatasync: local((fd: unknown) => void OpenFile.of(fd, 'fdatasync')),
  *fstat(fd: unknown): Steps<Stats> {
    return yield* describe('stat', OpenFile.of(fd, 'fstat').path);
  },
  *fchmod(fd: unknown, mode: number | string): Steps {
    yield* pathFunctions.chmod(OpenFile.of(fd, 'fchmod').path, mode);
  },
  *ftruncate(fd: unknown, length: unknown = 0): Steps {
    yield* OpenFile.of(fd, 'ftruncate').truncate(checkOffset('len', length));
  },
};
