// The imports that the host provides: node:fs, ws:* modules, libraries and workspace files.
import { capability, capabilityNames, host } from '../core/core.unit.ts';
import { absolute, ROOT, workspace } from './workspace.ts';

/** Providers that serve a built-in, and are not imported under their own name. */
const INTERNAL = ['fetch', 'hutch', 'node:fs'];
const FS_MODULES = ['node:fs', 'node:fs/promises'];
/** For the supervisor's own conversions: see src/config/convert.h. */
const FORMATS = 'hutch:formats';
const ENDINGS = ['', '.js', '.ts', '.mjs', '.mts', '.json', '/index.js', '/index.ts'];

const configured = (): string[] => capabilityNames().filter((name) => !INTERNAL.includes(name));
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

export function resolve(specifier: string, referrer: string): string | undefined {
  if (isPath(specifier)) return findFile(specifier, referrer);
  if (specifier === FORMATS) return specifier;
  const builtIn = FS_MODULES.find((name) => name === specifier || name === `node:${specifier}`);
  return builtIn ?? configured().find((name) => name === specifier);
}

function loadFile(path: string): string | object {
  const text = host.decodeText(workspace().callSync('readFile', { path }).bytes!);
  return path.endsWith('.json') ? { default: JSON.parse(text.replace(/^\uFEFF/, '')) } : text;
}

export function load(name: string): string | object {
  if (name.startsWith('/')) return loadFile(name);
  if (name === FORMATS) return loadUnit<object>('formats');
  if (FS_MODULES.includes(name)) {
    const { fs, promises } = loadUnit<typeof import('./fs.unit.ts')>('fs');
    const exports = name === 'node:fs' ? fs : promises;
    return { ...exports, default: exports };
  }
  const provider = capability(name)!;
  if (!name.startsWith('ws:')) return host.decodeText(provider.callSync('source').bytes!);
  return Object.fromEntries(
    Object.keys(provider.functions).map((key) => [key, provider.bind(key)]),
  );
}

export const list = (): string[] => [...FS_MODULES, ...configured()];
