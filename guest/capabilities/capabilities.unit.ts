// The imports that the host provides: node:fs, ws:* modules, libraries, packages and workspace files.
import { capability, capabilityNames, host } from '../core/core.unit.ts';
import { PACKAGES_ROOT } from '../packages/archive.ts';
import { absolute, ROOT, workspace } from './workspace.ts';

/** Providers that serve a built-in, and are not imported under their own name. */
const INTERNAL = ['fetch', 'hutch', 'hutch:packages', 'node:fs'];
const FS_MODULES = ['node:fs', 'node:fs/promises'];
const FS_SPECIFIER = /^(?:node:)?fs(?:\/promises)?$/;
/** For the supervisor's own conversions: see src/config/convert.h. */
const FORMATS = 'hutch:formats';
/** Only the run that links a package has this provider: see src/providers/packages/linker.h. */
const LINKER = 'hutch:linker';
const ENDINGS = ['', '.js', '.ts', '.mjs', '.mts', '.json', '/index.js', '/index.ts'];

const configured = (): string[] => capabilityNames().filter((name) => !INTERNAL.includes(name));
const packages = (): typeof import('../packages/packages.unit.ts') => loadUnit('packages');
const hasPackages = (): boolean => capabilityNames().includes('hutch:packages');
const isPath = (specifier: string): boolean => /^\.{0,2}\/|^\.{1,2}$/.test(specifier);

function isFile(path: string): boolean {
  try {
    const { mode } = workspace().callSync('stat', { path }).value as { mode: number };
    return (mode & 0o170000) === 0o100000;
  } catch (error) {
    const { code } = error as { code?: string };
    if (code === 'ENOENT' || code === 'ENOTDIR') return false;
    throw error;
  }
}

function findFile(specifier: string, referrer: string): string {
  if (configured().includes(referrer)) {
    throw new Error(`The library '${referrer}' cannot import the workspace file '${specifier}'`);
  }
  const folder = referrer.startsWith(`${ROOT}/`) ? `${referrer}/..` : ROOT;
  const path = absolute(folder, specifier);
  // TypeScript has its files imported by the name that they would be compiled to.
  const candidates = [...ENDINGS.map((ending) => path + ending), path.replace(/js$/, 'ts')];
  const found = candidates.find(isFile);
  if (found) return found;
  const error = new Error(`Cannot find module '${specifier}': there is no file ${path}`);
  throw Object.assign(error, { code: 'ERR_MODULE_NOT_FOUND' });
}

export function resolve(
  specifier: string,
  referrer: string,
  isRequire: boolean,
): string | undefined {
  if (FS_SPECIFIER.test(specifier)) return specifier.replace(/^fs/, 'node:fs');
  if (referrer.startsWith(PACKAGES_ROOT) || specifier.startsWith(PACKAGES_ROOT))
    return packages().resolve(specifier, referrer, isRequire);
  if (isPath(specifier)) return findFile(specifier, referrer);
  if (specifier === FORMATS || configured().includes(specifier)) return specifier;
  return hasPackages() ? packages().resolve(specifier, referrer, isRequire) : undefined;
}

function loadFile(path: string): string | object {
  const text = host.decodeText(workspace().callSync('readFile', { path }).bytes!);
  return path.endsWith('.json') ? { default: JSON.parse(text.replace(/^\uFEFF/, '')) } : text;
}

function loadLibrary(name: string): string {
  const { value: ending, bytes } = capability(name)!.callSync('source');
  type Sources = typeof import('../language/sources.unit.ts');
  if (typeof ending === 'string') loadUnit<Sources>('sources').setEnding(name, ending);
  return host.decodeText(bytes!);
}

export function load(name: string): string | object {
  if (name.startsWith(PACKAGES_ROOT)) return packages().load(name);
  if (name.startsWith('/')) return loadFile(name);
  if (name === FORMATS) return loadUnit<object>('formats');
  if (name === LINKER) return loadUnit<object>('linker');
  if (FS_MODULES.includes(name)) {
    const { fs, promises } = loadUnit<typeof import('./fs.unit.ts')>('fs');
    const exports = name === 'node:fs' ? fs : promises;
    return { ...exports, default: exports };
  }
  if (!name.startsWith('ws:')) return loadLibrary(name);
  const provider = capability(name)!;
  return Object.fromEntries(
    Object.keys(provider.functions).map((key) => [key, provider.bind(key)]),
  );
}

export const list = (): string[] => [
  ...FS_MODULES,
  ...configured(),
  ...(hasPackages() ? packages().list() : []),
];
