// `glob`: a walk through the folders that a pattern can reach, with picomatch to test each path.
import picomatch from 'picomatch/posix';
import { path } from '../node/node-path.unit.ts';
import { invalid, pathOf } from './arguments.ts';
import { Dirent, describe, list } from './fs.unit.ts';
import { unless, type Steps } from './steps.ts';

interface Options {
  cwd?: unknown;
  exclude?: string[] | ((entry: unknown) => boolean);
  withFileTypes?: boolean;
}

/** A folder that cannot be listed has no matches, as in Node. */
const UNREADABLE = ['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP'];
const SYNTAX = { nonegate: true, posix: true };

class Search {
  readonly found = new Map<string, Dirent>();
  readonly #cwd: string;
  readonly #options: Options;
  readonly #isExcluded: (name: string, entry: Dirent) => boolean;

  constructor(options: Options) {
    this.#cwd = pathOf(options.cwd ?? '.');
    this.#options = options;
    const { exclude } = options;
    if (exclude !== undefined && typeof exclude !== 'function' && !Array.isArray(exclude))
      throw invalid('TYPE', 'exclude must be a function or an array of patterns');
    const matches = Array.isArray(exclude) && picomatch(exclude, SYNTAX);
    this.#isExcluded = (name, entry) =>
      typeof exclude === 'function'
        ? exclude(options.withFileTypes ? entry : name)
        : matches && matches(name);
  }

  get results(): unknown[] {
    return [...(this.#options.withFileTypes ? this.found.values() : this.found.keys())];
  }

  #locate(name: string): string {
    return name.startsWith('/') ? name : `${this.#cwd}/${name}`;
  }

  #entryOf(name: string, mode: number): Dirent {
    const whole = path.resolve(this.#cwd, name);
    return new Dirent(path.dirname(whole), path.basename(whole), mode);
  }

  *add(given: string): Steps {
    const pattern = path.normalize(given).replace(/(?<=.)\/$/, '');
    const { base, glob } = picomatch.scan(pattern, { ...SYNTAX, unescape: true });
    const start = base || '.';
    const stats = yield* unless(UNREADABLE, describe(glob ? 'stat' : 'lstat', this.#locate(start)));
    if (!stats) return;
    const matcher = picomatch(pattern, SYNTAX);
    const wantsFolders = given.endsWith('/');
    const accept = (name: string, entry: Dirent): void => {
      if (!wantsFolders || entry.isDirectory()) this.found.set(name, entry);
    };
    const first = this.#entryOf(start, stats.mode);
    if (this.#isExcluded(start, first) && start !== '.') return;
    if (!glob || glob === '**') accept(start, first);
    if (!glob) return;

    // As in Node, a wildcard enters no link, and a hidden folder only if the pattern has a dot.
    const isDeep = glob.includes('**');
    const entersHidden = /(^|[/{,(|])\./.test(glob);
    const folders: [name: string, depthLeft: number][] = [
      [start, isDeep ? Infinity : glob.split('/').length],
    ];
    for (const [folder, depthLeft] of folders) {
      const entries = yield* unless(UNREADABLE, list(this.#locate(folder), false));
      for (const [child, mode] of entries ?? []) {
        const name = folder === '.' ? child : `${folder}/${child}`;
        const entry = this.#entryOf(name, mode);
        if (this.#isExcluded(name, entry)) continue;
        if (matcher(name)) accept(name, entry);
        if (entry.isDirectory() && depthLeft > 1 && (entersHidden || child[0] !== '.'))
          folders.push([name, depthLeft - 1]);
      }
    }
  }
}

export function* glob(patterns: unknown, options?: Options | null): Steps<unknown[]> {
  const search = new Search(options ?? {});
  for (const pattern of [patterns].flat()) {
    if (typeof pattern !== 'string') throw invalid('TYPE', 'A pattern must be a string');
    if (pattern) yield* search.add(pattern);
  }
  return search.results;
}
