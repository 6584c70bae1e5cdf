// First, since the package captures built-ins in the way that the inspector does.
import { restoreDescriptors } from '../console/frozen-methods.ts';
import { parseArgs as parse } from '@pkgjs/parseargs';
import { withCode } from './errors.ts';

restoreDescriptors();

/** A program has no command line, so `args` is empty unless it is given. */
export function parseArgs(config?: { args?: string[] }): object {
  try {
    return parse({ ...config, args: config?.args ?? [] });
  } catch (error) {
    // Node throws a TypeError where the package has a plain Error.
    const { code, message } = error as Error & { code: string };
    throw withCode(code, new TypeError(message));
  }
}
