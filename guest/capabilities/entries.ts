// What stat and readdir give.

const TYPE_BITS = 0o170000;

class Entry {
  readonly name: string;
  readonly #type: number;

  constructor(name: string, mode: number) {
    this.name = name;
    this.#type = mode & TYPE_BITS;
  }

  isFile(): boolean {
    return this.#type === 0o100000;
  }
  isDirectory(): boolean {
    return this.#type === 0o040000;
  }
  isSymbolicLink(): boolean {
    return this.#type === 0o120000;
  }
  isFIFO(): boolean {
    return this.#type === 0o010000;
  }
  isSocket(): boolean {
    return this.#type === 0o140000;
  }
  isCharacterDevice(): boolean {
    return this.#type === 0o020000;
  }
  isBlockDevice(): boolean {
    return this.#type === 0o060000;
  }
}

const lastPart = (path: string): string => /([^/]*)\/*$/.exec(path)![1];

export class Dirent extends Entry {
  readonly parentPath: string;

  /** `entry` starts at `folder`, and has several parts in a recursive listing. */
  constructor(folder: string, entry: string, mode: number) {
    const slash = entry.lastIndexOf('/');
    super(entry.slice(slash + 1), mode);
    this.parentPath = slash < 0 ? folder : `${folder.replace(/\/$/, '')}/${entry.slice(0, slash)}`;
  }
}

export interface RawStats {
  ino: number;
  mode: number;
  nlink: number;
  size: number;
  atimeMs: number;
  mtimeMs: number;
  ctimeMs: number;
  birthtimeMs: number;
  /** Only if a link was followed on the way. */
  realPath?: string;
}

export class Stats extends Entry {
  readonly inode: number;
  /** Milliseconds, as in @cloudflare/computer; Node has a Date here. */
  readonly mtime: number;
  declare readonly mode: number;
  readonly #realPath: string | undefined;

  constructor(path: string, { realPath, ...raw }: RawStats) {
    super(lastPart(path), raw.mode);
    this.#realPath = realPath;
    this.inode = raw.ino;
    this.mtime = Math.floor(raw.mtimeMs);
    Object.assign(this, raw);
  }

  get realPath(): string | undefined {
    return this.#realPath;
  }
}
