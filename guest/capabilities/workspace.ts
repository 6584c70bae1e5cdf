// The provider behind node:fs and relative imports: src/providers/workspace/files.c.
import { capability, type Capability } from '../core/core.unit.ts';

export const ROOT = '/workspace';

/** The one spelling of a path, which starts at `folder` if it is relative. */
export function absolute(folder: string, path: string): string {
  const parts: string[] = [];
  for (const part of (path.startsWith('/') ? path : `${folder}/${path}`).split('/')) {
    if (part === '..') parts.pop();
    else if (part && part !== '.') parts.push(part);
  }
  return `/${parts.join('/')}`;
}

export function workspace(): Capability {
  const files = capability('node:fs');
  if (files) return files;
  const message =
    'There is no workspace, so there are no files. To give programs a folder, set ' +
    '"workspace": { "root": "./folder" } in the config, or use --workspace DIR.';
  throw Object.assign(new Error(message), { code: 'ERR_NO_WORKSPACE' });
}
