/** Between a guest's paths, under /workspace, and this machine's. */
import fs from 'node:fs/promises';
import path from 'node:path';

const GUEST_ROOT = '/workspace';

function fault(code: string, reason: string, given: string): Error {
  return Object.assign(new Error(`${code}: ${reason}, '${given}'`), { code, path: given });
}

const isOutside = (relative: string): boolean => relative === '..' || relative.startsWith('../');

/** A tenant's part of the workspace, as `path_append_tenant` of src/providers/workspace names it. */
export function folderOf(root: string, tenant: string | undefined): string {
  if (tenant === undefined) return root;
  const escape = (text: string): string =>
    Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&');
  return path.join(root, tenant.replace(/^\.|[^\w.-]+/g, escape));
}

/** As the kernel allows for one path. */
const MAX_LINKS = 40;

/** One walk along a guest's path. `reached` is where it is, as a guest's path without links. */
class Walk {
  reached = GUEST_ROOT;
  #links = 0;

  constructor(
    readonly root: string,
    readonly given: string,
  ) {}

  get hostPath(): string {
    const relative = path.relative(GUEST_ROOT, this.reached);
    if (isOutside(relative)) throw this.#outside();
    return path.join(this.root, relative);
  }

  #outside(): Error {
    return fault('EACCES', `the path is outside ${GUEST_ROOT}`, this.given);
  }

  async follow(route: string, isLinkTarget: boolean): Promise<void> {
    for (const part of route.split('/')) {
      if (isLinkTarget && part === '..' && this.reached === GUEST_ROOT) throw this.#outside();
      this.reached = path.resolve(this.reached, part);
      const target = this.reached.startsWith(`${GUEST_ROOT}/`) && (await this.#readLink());
      if (target) await this.#followLink(target);
    }
  }

  /** Undefined if the place reached is no link. */
  async #readLink(): Promise<string | undefined> {
    try {
      return await fs.readlink(this.hostPath);
    } catch (error) {
      const { code } = error as { code: string };
      if (code === 'EINVAL' || code === 'ENOENT') return undefined;
      throw fault(code, 'the path cannot be reached', this.given);
    }
  }

  async #followLink(target: string): Promise<void> {
    if (++this.#links > MAX_LINKS) throw fault('ELOOP', 'too many symbolic links', this.given);
    if (!path.isAbsolute(target)) {
      this.reached = path.dirname(this.reached);
      return this.follow(target, true);
    }
    const start = [this.root, GUEST_ROOT].find((root) => `${target}/`.startsWith(`${root}/`));
    if (start === undefined) throw this.#outside();
    this.reached = GUEST_ROOT;
    return this.follow(target.slice(start.length), true);
  }
}

/** Resolves a path as the guest's node:fs does. No error names a path of the host, since a guest may read it. */
export async function resolvePath(
  root: string | undefined,
  given: string,
  { allowMissing = false } = {},
): Promise<string> {
  if (root === undefined) throw new Error('there is no workspace: set the workspace option');
  if (typeof given !== 'string' || given.includes('\0')) {
    throw new TypeError('a path must be a string without NUL');
  }
  const walk = new Walk(root, given);
  if (path.isAbsolute(given)) walk.reached = '/';
  await walk.follow(given, false);
  const { hostPath } = walk;
  await fs.lstat(hostPath).catch(({ code }: { code: string }) => {
    if (code !== 'ENOENT' || !allowMissing) throw fault(code, 'the path cannot be reached', given);
  });
  return hostPath;
}

/** Lets a host function hand on what resolvePath gave it. Any other value stays as it is. */
export function toGuestPath<T>(root: string | undefined, given: T): T | string {
  if (root === undefined || typeof given !== 'string' || !path.isAbsolute(given)) return given;
  const relative = path.relative(root, given);
  return isOutside(relative) ? given : path.join(GUEST_ROOT, relative);
}
