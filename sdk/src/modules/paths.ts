/** Between a guest's paths, under /workspace, and this machine's. */
import fs from 'node:fs/promises';
import path from 'node:path';

const GUEST_ROOT = '/workspace';

function fault(code: string, reason: string, given: string): Error {
  return Object.assign(new Error(`${code}: ${reason}, '${given}'`), { code, path: given });
}

const isOutside = (relative: string): boolean => relative === '..' || relative.startsWith('../');

/** By the rules of node:fs. No error names a path of the host, since a guest may read it. */
export async function resolvePath(
  root: string | undefined,
  given: string,
  { allowMissing = false } = {},
): Promise<string> {
  if (root === undefined) throw new Error('there is no workspace: set the workspace option');
  if (typeof given !== 'string' || given.includes('\0')) {
    throw new TypeError('a path must be a string without NUL');
  }
  const relative = path.relative(GUEST_ROOT, path.resolve(GUEST_ROOT, given));
  if (isOutside(relative)) throw fault('EACCES', `the path is outside ${GUEST_ROOT}`, given);

  let reached = root;
  for (const part of relative.split('/')) {
    reached = path.join(reached, part);
    const found = await fs.lstat(reached).catch(({ code }: { code: string }) => code);
    if (found === 'ENOENT' && allowMissing) break;
    if (typeof found === 'string') throw fault(found, 'the path cannot be reached', given);
    if (found.isSymbolicLink()) throw fault('ELOOP', 'symbolic links are not followed', given);
  }
  return path.join(root, relative);
}

/** Lets a host function hand on what resolvePath gave it. Any other value stays as it is. */
export function toGuestPath<T>(root: string | undefined, given: T): T | string {
  if (root === undefined || typeof given !== 'string' || !path.isAbsolute(given)) return given;
  const relative = path.relative(root, given);
  return isOutside(relative) ? given : path.join(GUEST_ROOT, relative);
}
