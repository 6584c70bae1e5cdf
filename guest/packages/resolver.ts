// Node's rules for where a specifier leads. As in a bundler, an `import` may leave out an ending.
import { exports as findExport, imports as findImport } from 'resolve.exports';
import { resolve as resolveBuiltIn } from '../node/node-modules.unit.ts';
import { EMPTY_MODULE, PACKAGES_ROOT, splitSpecifier, type Failure } from './archive.ts';
import {
  contentOf,
  findPackage,
  folderOf,
  manifestIn,
  nameOf,
  scopeOf,
  type Package,
  type PackageFile,
} from './installed.ts';

export interface Conditions {
  require: boolean;
  browser: boolean;
}

/** A file, the name of a Node module, or why there is neither. */
export type Target = PackageFile | string | Failure;

export const MISSING_BUILT_IN = 'ERR_UNKNOWN_BUILTIN_MODULE';

const ENDINGS = ['', '.js', '.json', '.node', '.ts'];
/** Those that need no `node:` before them. */
const NODE_MODULES = `assert async_hooks buffer child_process cluster console constants crypto dgram
  diagnostics_channel dns domain events fs http http2 https inspector module net os path perf_hooks
  process punycode querystring readline repl stream string_decoder sys timers tls trace_events tty
  url util v8 vm wasi worker_threads zlib`.split(/\s+/);
/** Packages whose one job is to find a native addon on the disk. */
const ADDON_LOADERS =
  /^(?:bindings|node-gyp-build(?:-optional-packages)?|(?:@mapbox\/)?node-pre-gyp)$/;

export const isFile = (target: Target): target is PackageFile =>
  typeof target === 'object' && 'path' in target;
const isRelative = (specifier: string): boolean => /^\.\.?(?:\/|$)/.test(specifier);
const packageName = ({ chain }: Package): string => chain.at(-1)!;

function notFound(message: string, { require }: Conditions): Failure {
  return { code: require ? 'MODULE_NOT_FOUND' : 'ERR_MODULE_NOT_FOUND', message };
}

function needsAddon(owner: Package, detail: string): Failure {
  const message = `${packageName(owner)} needs a native addon (${detail}), which hutch cannot load`;
  return { code: 'ERR_DLOPEN_DISABLED', message };
}

/** A path from the package's folder. Undefined if it leads out of that. */
function join(folder: string, path: string): string | undefined {
  const parts: string[] = [];
  for (const part of `${folder}/${path}`.split('/')) {
    if (part === '..' && parts.pop() === undefined) return undefined;
    if (part !== '..' && part !== '.' && part) parts.push(part);
  }
  return parts.join('/');
}

function findFile(owner: Package, path: string | undefined): PackageFile | undefined {
  if (!path) return undefined;
  return ENDINGS.map((ending) => ({ package: owner, path: path + ending })).find(contentOf);
}

function findInFolder(owner: Package, folder: string, browser: boolean): PackageFile | undefined {
  const manifest = manifestIn(owner, folder);
  const main = browser && typeof manifest?.browser === 'string' ? manifest.browser : manifest?.main;
  const inMain = typeof main === 'string' ? [main, `${main}/index`] : [];
  for (const path of [...inMain, 'index']) {
    const file = findFile(owner, join(folder, path));
    if (file) return file;
  }
  return undefined;
}

function browserTable({ manifest: { browser } }: Package): Record<string, unknown> {
  return browser && typeof browser === 'object' ? { ...browser } : {};
}

function replaceForBrowser(file: PackageFile): Target {
  for (const [path, other] of Object.entries(browserTable(file.package))) {
    if (!ENDINGS.some((ending) => join('', path + ending) === file.path)) continue;
    return typeof other === 'string'
      ? (findFile(file.package, join('', other)) ?? file)
      : EMPTY_MODULE;
  }
  return file;
}

function resolvePath(
  owner: Package,
  folder: string,
  given: string,
  conditions: Conditions,
): Target {
  const path = join(folder, given);
  if (path === undefined)
    return notFound(`'${given}' is outside the package ${packageName(owner)}`, conditions);
  const mayBeFile = !/(?:^|\/)\.{0,2}$/.test(given);
  const file =
    (mayBeFile && findFile(owner, path)) || findInFolder(owner, path, conditions.browser);
  if (!file) {
    const missing = `Cannot find module '${nameOf({ package: owner, path })}'`;
    return notFound(`${missing}. Only a package's code and JSON can be imported`, conditions);
  }
  if (file.path.endsWith('.node')) return needsAddon(owner, file.path);
  if (file.path.endsWith('.wasm'))
    return { message: `${packageName(owner)} needs WebAssembly (${file.path}), which hutch lacks` };
  return conditions.browser ? replaceForBrowser(file) : file;
}

/** The first target that `exports` or `imports` gives. */
function lookUp(
  find: typeof findExport,
  manifest: object,
  key: string,
  conditions: Conditions,
): string | undefined {
  try {
    return find(manifest, key, conditions)?.[0];
  } catch {
    return undefined;
  }
}

function resolveInPackage(owner: Package, subpath: string, conditions: Conditions): Target {
  const { exports } = owner.manifest;
  if (!exports) return resolvePath(owner, '', subpath, conditions);
  const manifest = { name: packageName(owner), exports };
  // A package that is only for `import` can be required too, and the other way round.
  const path =
    lookUp(findExport, manifest, subpath, conditions) ??
    lookUp(findExport, manifest, subpath, { ...conditions, require: !conditions.require });
  if (path && !/\/\.\.(?:\/|$)/.test(path)) return resolvePath(owner, '', path, conditions);
  const message = `The package ${packageName(owner)} does not export '${subpath}'`;
  return { code: 'ERR_PACKAGE_PATH_NOT_EXPORTED', message };
}

function resolveBare(
  specifier: string,
  owner: Package | undefined,
  conditions: Conditions,
): Target {
  const builtIn = /^(?:node:)?fs(?:\/promises)?$/.test(specifier)
    ? specifier.replace(/^fs/, 'node:fs')
    : resolveBuiltIn(specifier, PACKAGES_ROOT);
  if (builtIn) return builtIn;
  const [name, subpath] = splitSpecifier(specifier);
  if (owner && ADDON_LOADERS.test(name)) return needsAddon(owner, `through ${name}`);
  const isItself = owner?.manifest.name === name && owner.manifest.exports;
  const found = isItself ? owner : findPackage(owner, name);
  if (typeof found !== 'string') return resolveInPackage(found, subpath, conditions);
  const importer = owner ? packageName(owner) : 'the program';
  if (!name.startsWith('node:') && !NODE_MODULES.includes(name))
    return notFound(
      `Cannot find module '${specifier}', which ${importer} imports: ${found}`,
      conditions,
    );
  const missing = specifier.replace(/^(?:node:)?/, 'node:');
  return {
    code: MISSING_BUILT_IN,
    message: `${importer} needs the Node module ${missing}, which hutch lacks`,
  };
}

function resolvePrivate(specifier: string, from: PackageFile, conditions: Conditions): Target {
  const [{ imports }, folder] = scopeOf(from);
  const target = lookUp(
    findImport as typeof findExport,
    { name: '', imports },
    specifier,
    conditions,
  );
  if (!target) {
    const message = `The package ${packageName(from.package)} does not define '${specifier}'`;
    return { code: 'ERR_PACKAGE_IMPORT_NOT_DEFINED', message };
  }
  return isRelative(target)
    ? resolvePath(from.package, folder, target, conditions)
    : resolveBare(target, from.package, conditions);
}

/** Without `from`, the specifier is a program's. */
export function resolve(
  specifier: string,
  from: PackageFile | undefined,
  conditions: Conditions,
): Target {
  if (!from) return resolveBare(specifier, undefined, conditions);
  const owner = from.package;
  if (specifier[0] === '#') return resolvePrivate(specifier, from, conditions);
  if (isRelative(specifier)) return resolvePath(owner, folderOf(from.path), specifier, conditions);
  // What a package builds from `__dirname` or `import.meta.url`.
  const absolute = specifier.replace(/^file:\/\//, '');
  if (`${absolute}/`.startsWith(`${owner.folder}/`))
    return resolvePath(owner, '', `.${absolute.slice(owner.folder.length)}`, conditions);
  if (absolute[0] === '/')
    return notFound(`'${specifier}' is outside the package ${packageName(owner)}`, conditions);

  const other = conditions.browser ? browserTable(owner)[specifier] : undefined;
  if (other === false) return EMPTY_MODULE;
  if (typeof other !== 'string') return resolveBare(specifier, owner, conditions);
  return isRelative(other)
    ? resolvePath(owner, '', other, conditions)
    : resolveBare(other, owner, conditions);
}
