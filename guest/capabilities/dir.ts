// What opendir gives. The folder is listed once, when it is opened.
import type { Dirent } from './entries.ts';
import { local, withCallback } from './steps.ts';

export class Dir {
  readonly path: string;
  #entries: Iterator<Dirent> | undefined;

  constructor(path: string, entries: Dirent[]) {
    this.path = path;
    this.#entries = entries.values();
  }

  #rest(): Iterator<Dirent> {
    if (this.#entries) return this.#entries;
    throw Object.assign(new Error('Directory handle was closed'), { code: 'ERR_DIR_CLOSED' });
  }

  readSync(): Dirent | null {
    return this.#rest().next().value ?? null;
  }

  closeSync(): void {
    this.#rest();
    this.#entries = undefined;
  }

  readonly read = withCallback(local(() => this.readSync()));
  readonly close = withCallback(local(() => this.closeSync()));

  async *[Symbol.asyncIterator](): AsyncGenerator<Dirent> {
    try {
      for (let entry; (entry = this.readSync());) yield entry;
    } finally {
      this.#entries = undefined;
    }
  }
}
