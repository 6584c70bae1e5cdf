// From the text that a model wrote to a promise of its value.
import { host } from './host.ts';

export const PROGRAM_FILE = 'program';

export function startProgram(code: string): Promise<unknown> {
  const body = host.evaluate(`(async function () {${code}\n})`, PROGRAM_FILE);
  return (body as () => Promise<unknown>)();
}
