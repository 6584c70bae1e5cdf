// Finds and compiles every file that one import leads to. It runs in a worker of its own, which
// runs none of that code and no program: see src/providers/packages/linker.h.
import { strip, wrapCommonJs } from '../language/sources.unit.ts';
import { toHex, utf8 } from '../web/bytes.ts';
import { digestOf } from '../web/hashes.ts';
import type { Failure, Index, Link, LinkedFile, LinkedPackage, Request } from './archive.ts';
import { bytecode } from './bytecode.ts';
import {
  contentOf,
  findPackage,
  linker,
  nameOf,
  scopeOf,
  textOf,
  type Package,
  type PackageFile,
} from './installed.ts';
import { isFile, MISSING_BUILT_IN, resolve, type Target } from './resolver.ts';

interface Compiled {
  code: ArrayBuffer;
  isModule: boolean;
  specifiers: string[];
}

interface Graph {
  entry: Link;
  files: Map<string, { file: PackageFile; compiled: Compiled; links: LinkedFile['links'] }>;
  lacksBuiltIn: boolean;
}

const REQUIRE = /\brequire\(\s*(['"`])([^'"`\\\n$]+)\1\s*\)/g;
const COMMENT_LINE = /^\s*(?:\*|\/\/)/;

/** A wrong guess costs only time: a missed `require` is linked when it runs, an extra one never runs. */
function guessRequired(text: string): string[] {
  const specifiers = [];
  for (const { 2: specifier, index } of text.matchAll(REQUIRE)) {
    const before = text.slice(Math.max(index - 200, 0), index);
    if (!COMMENT_LINE.test(before.slice(before.lastIndexOf('\n') + 1))) specifiers.push(specifier);
  }
  return specifiers;
}

function compileModule(text: string, name: string): Compiled {
  const specifiers: string[] = [];
  return { code: bytecode.compile(text, name, specifiers), isModule: true, specifiers };
}

function compileCommonJs(text: string, name: string, specifiers = guessRequired(text)): Compiled {
  return { code: bytecode.compile(wrapCommonJs(text), name), isModule: false, specifiers };
}

/** The ending decides, then the package's `type`, and then the syntax. */
function compileFile(file: PackageFile): Compiled {
  const name = nameOf(file);
  const source = textOf(file);
  if (name.endsWith('.json'))
    return compileCommonJs(`module.exports = JSON.parse(${JSON.stringify(source)})`, name, []);
  const text = name.endsWith('ts') ? strip(source, name) : source;
  if (/\.c[jt]s$/.test(name)) return compileCommonJs(text, name);
  if (/\.m[jt]s$/.test(name) || scopeOf(file)[0].type === 'module')
    return compileModule(text, name);
  try {
    return compileCommonJs(text, name);
  } catch (thrown) {
    if (!/\b(?:import|export|await)\b/.test(text)) throw thrown;
    return compileModule(text, name);
  }
}

const compiledFiles = new Map<string, Compiled | Failure>();

function compileOnce(file: PackageFile): Compiled | Failure {
  const name = nameOf(file);
  try {
    if (!compiledFiles.has(name)) compiledFiles.set(name, compileFile(file));
  } catch (thrown) {
    if (!(thrown instanceof SyntaxError)) throw thrown;
    const place = thrown.stack?.split('\n').find((line) => line.includes(`at ${name}:`));
    const message = place ? `${thrown.message} (${place.trim()})` : thrown.message;
    compiledFiles.set(name, { name: 'SyntaxError', message });
  }
  return compiledFiles.get(name)!;
}

function findImporter({ chain, path }: NonNullable<Request['from']>): PackageFile {
  let owner: Package | undefined;
  for (const name of chain) {
    const found = findPackage(owner, name);
    if (typeof found === 'string') throw new Error(found);
    owner = found;
  }
  return { package: owner!, path };
}

/** With `stopsEarly`, the graph is incomplete if it lacks one of Node's modules. */
function walk(request: Request, browser: boolean, stopsEarly: boolean): Graph {
  const graph: Graph = { entry: '', files: new Map(), lacksBuiltIn: false };
  function add(target: Target): Link {
    if (!isFile(target)) {
      graph.lacksBuiltIn ||= typeof target !== 'string' && target.code === MISSING_BUILT_IN;
      return target;
    }
    const compiled = compileOnce(target);
    if ('message' in compiled) return compiled;
    const name = nameOf(target);
    if (!graph.files.has(name)) graph.files.set(name, { file: target, compiled, links: [] });
    return name;
  }
  const importer = request.from && findImporter(request.from);
  graph.entry = add(resolve(request.specifier, importer, { require: request.isRequire, browser }));
  // The iterator also visits what is added on the way.
  for (const { file, compiled, links } of graph.files.values()) {
    if (stopsEarly && graph.lacksBuiltIn) break;
    for (const specifier of new Set(compiled.specifiers))
      links.push([
        specifier,
        add(resolve(specifier, file, { require: !compiled.isModule, browser })),
      ]);
  }
  return graph;
}

/** Node's build, unless that needs a module which hutch lacks and the browser's build does not. */
function chooseGraph(request: Request): Graph {
  const forNode = walk(request, false, true);
  if (!forNode.lacksBuiltIn) return forNode;
  const forBrowser = walk(request, true, true);
  const isUsable = !forBrowser.lacksBuiltIn && typeof forBrowser.entry === 'string';
  return isUsable ? forBrowser : walk(request, false, false);
}

const sha256 = (data: Uint8Array): string => toHex(new Uint8Array(digestOf('sha256', data)));

/** A failure's words are left out, since a later hutch may choose others. */
function digestOfGraph({ entry, files }: Graph): string {
  const nameIn = (link: Link): string => (typeof link === 'string' ? link : '');
  const rows = Array.from(files, ([name, { file, compiled, links }]) => {
    const targets = links.map(([, link]) => nameIn(link));
    return JSON.stringify([
      name,
      sha256(new Uint8Array(contentOf(file)!)),
      compiled.isModule,
      targets,
    ]);
  });
  return sha256(utf8([nameIn(entry), ...rows.sort()].join('\n')));
}

/** Sends each file's bytecode, and returns the index. */
export function link(request: Request): Index {
  const graph = chooseGraph(request);
  const packages: LinkedPackage[] = [];
  const files = Array.from(graph.files.values(), ({ file, compiled, links }): LinkedFile => {
    linker().callSync('emit', undefined, compiled.code);
    const { folder, chain } = file.package;
    let position = packages.findIndex((known) => known.folder === folder);
    if (position < 0) position = packages.push({ folder, chain }) - 1;
    return { package: position, path: file.path, isModule: compiled.isModule, links };
  });
  return { digest: digestOfGraph(graph), entry: graph.entry, packages, files };
}
