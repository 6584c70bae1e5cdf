// Imports npm packages, from the archives that linker.unit.ts has made of them.
import { capability, metaOf, resolveModule, type Capability } from '../core/core.unit.ts';
import { process } from '../language/process.unit.ts';
import { importNow, runCommonJs, type CommonJs } from '../language/sources.unit.ts';
import {
  EMPTY_MODULE,
  PACKAGES_ROOT,
  splitSpecifier,
  type Link,
  type LinkedFile,
  type LinkedPackage,
  type Request,
} from './archive.ts';
import { bytecode } from './bytecode.ts';

interface File extends LinkedFile {
  owner: LinkedPackage;
  /** For `bytecode.load`. */
  number: number;
  linkOf?: Map<string, Link>;
  body?: CommonJs;
  /** Why one of an ES module's imports could not be loaded. The engine would not ask again. */
  failure?: { thrown: unknown };
}

/** Packages get their builds for Node, and many of those check its version. */
const NODE_VERSION = '22.0.0';

const files = new Map<string, File>();
/** What each request has led to, by its JSON. */
const entries = new Map<string, Link>();
let known: { provider: Capability; names: string[] } | undefined;

const provider = (): Capability | undefined => capability('hutch:packages');

/** The packages that the present run may import. */
export function list(): string[] {
  const now = provider();
  if (now && known?.provider !== now)
    known = { provider: now, names: now.callSync('names').value as string[] };
  return now ? known!.names : [];
}

function fetchArchive(request: Request): Link {
  const packages = provider();
  if (!packages) return { message: `'${request.specifier}' cannot be imported in this run` };
  let digest;
  try {
    digest = packages.callSync('resolve', request).value;
  } catch (thrown) {
    throw new Error(`Cannot import '${request.specifier}': ${(thrown as Error).message}`);
  }
  Object.assign(process, { version: `v${NODE_VERSION}`, versions: { node: NODE_VERSION } });
  const [first, index] = bytecode.fetch(packages.functions.resolve!.index, { request, digest });
  index.files.forEach((file, position) => {
    const owner = index.packages[file.package];
    const name = `${owner.folder}/${file.path}`;
    if (!files.has(name)) files.set(name, Object.assign(file, { owner, number: first + position }));
  });
  return index.entry;
}

function ask(request: Request): Link {
  const key = JSON.stringify(request);
  if (!entries.has(key)) entries.set(key, fetchArchive(request));
  return entries.get(key)!;
}

function follow(link: Link): string {
  if (typeof link !== 'string') {
    const error = new (link.name ? SyntaxError : Error)(link.message);
    throw link.code ? Object.assign(error, { code: link.code }) : error;
  }
  const failure = files.get(link)?.failure;
  if (failure) throw failure.thrown;
  return link.startsWith('node:') ? resolveModule(link, PACKAGES_ROOT) : link;
}

/** Undefined if a program names something that is no package of its own. */
export function resolve(
  specifier: string,
  referrer: string,
  isRequire: boolean,
): string | undefined {
  const importer = files.get(referrer);
  // A `require` of an ES module comes back here by the module's full name.
  if (files.has(specifier)) return follow(specifier);
  if (!importer)
    return list().includes(splitSpecifier(specifier)[0])
      ? follow(ask({ specifier, isRequire }))
      : undefined;
  const { owner, path, isModule } = importer;
  importer.linkOf ??= new Map(importer.links);
  const link = isRequire !== isModule && importer.linkOf.get(specifier);
  return follow(link || ask({ specifier, isRequire, from: { chain: owner.chain, path } }));
}

const isModule = (name: string): boolean => files.get(name)?.isModule === true;

function requireCommonJs(name: string): unknown {
  if (name === EMPTY_MODULE) return {};
  const file = files.get(name)!;
  return runCommonJs(name, () => (file.body ??= bytecode.load(file.number, {}) as CommonJs));
}

const requireFile = (name: string): unknown =>
  isModule(name) ? importNow(name, PACKAGES_ROOT) : requireCommonJs(name);
export { requireFile as require };

/** Its names are known only once it has run, so CommonJS runs before the ES modules beside it. */
function exportsOfCommonJs(name: string): object {
  const exports = requireCommonJs(name);
  const named: Record<string, unknown> = Object.create(null);
  const hasNames = exports === Object(exports) && !Array.isArray(exports);
  for (const key of hasNames ? Object.keys(exports as object) : []) {
    try {
      named[key] = (exports as Record<string, unknown>)[key];
    } catch {
      // As in Node, a getter that throws does not fail the import.
      named[key] = undefined;
    }
  }
  named.default = exports;
  return named;
}

export function load(name: string): object {
  if (!isModule(name)) return exportsOfCommonJs(name);
  const file = files.get(name)!;
  try {
    return bytecode.load(file.number, metaOf(name)) as object;
  } catch (thrown) {
    file.failure = { thrown };
    throw thrown;
  }
}
