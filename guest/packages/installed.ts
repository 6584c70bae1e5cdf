// The installed packages and their files, as src/providers/packages/linker.c shows them.
import { capability, host, type Capability } from '../core/core.unit.ts';
import type { LinkedPackage } from './archive.ts';

export interface Manifest {
  name?: string;
  type?: string;
  main?: unknown;
  browser?: unknown;
  exports?: unknown;
  imports?: unknown;
}

export interface Package extends LinkedPackage {
  /** Its number for the supervisor. */
  position: number;
  manifest: Manifest;
}

export interface PackageFile {
  package: Package;
  path: string;
}

export const nameOf = (file: PackageFile): string => `${file.package.folder}/${file.path}`;
export const linker = (): Capability => capability('hutch:linker')!;

const found = new Map<string, Package | string>();
const contents = new Map<string, ArrayBuffer | undefined>();

/** A dependency of `parent`, or without one a package of the config. A string says why not. */
export function findPackage(parent: Package | undefined, name: string): Package | string {
  const key = `${parent?.folder} ${name}`;
  if (!found.has(key)) {
    const { value } = linker().callSync('find', { package: parent?.position, name });
    const chain = [...(parent?.chain ?? []), name];
    found.set(key, typeof value === 'string' ? value : { ...(value as Package), chain });
  }
  return found.get(key)!;
}

/** Undefined if there is no such file. */
export function contentOf(file: PackageFile): ArrayBuffer | undefined {
  const name = nameOf(file);
  if (!contents.has(name)) {
    const input = { package: file.package.position, name: file.path };
    const { value, bytes } = linker().callSync('read', input);
    contents.set(name, typeof value === 'string' ? undefined : (bytes ?? new ArrayBuffer(0)));
  }
  return contents.get(name);
}

export const textOf = (file: PackageFile): string =>
  host.decodeText(contentOf(file)!).replace(/^\uFEFF/, '');

const manifests = new Map<string, Manifest | undefined>();

/** The package.json of a folder inside the package, if it has one. The root is `''`. */
export function manifestIn(owner: Package, folder: string): Manifest | undefined {
  if (!folder) return owner.manifest;
  const file = { package: owner, path: `${folder}/package.json` };
  const name = nameOf(file);
  try {
    if (!manifests.has(name)) manifests.set(name, contentOf(file) && JSON.parse(textOf(file)));
  } catch (thrown) {
    throw new Error(`${name}: ${(thrown as Error).message}`);
  }
  return manifests.get(name);
}

export const folderOf = (path: string): string => path.slice(0, Math.max(path.lastIndexOf('/'), 0));

/** The nearest package.json above the file, and its folder. */
export function scopeOf(file: PackageFile): [Manifest, string] {
  for (let folder = folderOf(file.path); ; folder = folderOf(folder)) {
    const manifest = manifestIn(file.package, folder);
    if (manifest) return [manifest, folder];
  }
}
