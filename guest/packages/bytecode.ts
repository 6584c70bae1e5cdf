// The types of src/worker/natives/bytecode.c.
import type { Index, Request } from './archive.ts';

interface Bytecode {
  /** With `imports`, the source is an ES module, whose specifiers are put there and not followed. */
  compile(source: string, name: string, imports?: string[]): ArrayBuffer;
  /**
   * Waits for an archive from the provider of that function. Its files are numbered from `first`.
   * If the code does not have that digest, the supervisor ends the run.
   */
  fetch(fn: number, what: { request: Request; digest: unknown }): [first: number, index: Index];
  /** Only once for each file. Gives a script's value, or a module with all that it imports. */
  load(file: number, meta: object): unknown;
}

export const bytecode = loadNatives<Bytecode>('bytecode');
