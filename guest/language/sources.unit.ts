// Modules that come as text, and `require`.
import {
  host,
  isSyntaxErrorIn,
  language,
  needsFullReader,
  metaOf,
  moduleContent,
  PROGRAM_FILE,
  resolveModule,
  type CompiledModule,
} from '../core/core.unit.ts';
import { PACKAGES_ROOT } from '../packages/archive.ts';
import { Part } from './parts.ts';

type Require = (specifier: string) => unknown;
export type CommonJs = (
  module: { exports: unknown },
  exports: unknown,
  require: Require,
  filename: string,
  dirname: string,
) => void;

/** The endings of libraries' files, whose names have none. */
const endings = new Map<string, string>();

export const setEnding = (name: string, ending: string): void => void endings.set(name, ending);
const fileNameOf = (name: string): string => name + (endings.get(name) ?? '');

export function strip(text: string, name: string): string {
  try {
    return loadUnit<typeof import('./strip.unit.ts')>('strip').stripTypes(text).code;
  } catch (thrown) {
    throw new SyntaxError(`${name}: ${(thrown as Error).message}`);
  }
}

/** Without an extension, as for a library, the text decides whether it is read as TypeScript. */
function compileEither<Result>(
  text: string,
  name: string,
  compile: (code: string) => Result,
): Result {
  if (/\.[cm]?js$/.test(fileNameOf(name))) return compile(text);
  const outline = /\.[cm]?ts$/.test(fileNameOf(name)) ? undefined : language.outline(text);
  try {
    if (outline && !needsFullReader(outline)) return compile(text);
  } catch (thrown) {
    if (!isSyntaxErrorIn(name, thrown)) throw thrown;
  }
  return compile(strip(text, name));
}

export function compileSource(text: string, name: string): CompiledModule {
  // As in Node, what a CommonJS file exports is its default export.
  if (text.includes('exports') && isCommonJs(text, name)) {
    return language.compileModule(`export default require(${JSON.stringify(name)});`, name);
  }
  return compileEither(text, name, (code) => language.compileModule(code, name, metaOf(name)));
}

function isCommonJs(text: string, name: string): boolean {
  const [, system] = /\.([cm])[jt]s$/.exec(fileNameOf(name)) ?? [];
  if (system) return system === 'c';
  const outline = language.outline(text);
  const isModular = (kind: number, at: number): boolean =>
    at % 3 === 0 && kind >= Part.Import && kind <= Part.DefaultExport;
  return outline !== undefined && !outline.some(isModular);
}

/** Goes through an importer, so that the engine evaluates the module once however it is reached. */
export function importNow(specifier: string, referrer: string): unknown {
  const source = `import * as all from ${JSON.stringify(specifier)}; export { all };`;
  const importer = language.compileModule(source, `${referrer}#require`);
  const evaluated = language.runModule(importer);
  evaluated.catch(() => {});
  if (language.isFulfilled(evaluated)) return language.exportsOf(importer).all;
  throw new Error(`'${specifier}' has a top-level await, so load it with import()`);
}

const commonModules = new Map<string, { exports: unknown }>();

/** A script whose value is a CommonJs. */
export const wrapCommonJs = (code: string): string =>
  `(function (module, exports, require, __filename, __dirname) {${code.replace(/^#!/, '//')}\n})`;

/** The module's exports. It is compiled and run only the first time. */
export function runCommonJs(name: string, compile: () => CommonJs): unknown {
  if (commonModules.has(name)) return commonModules.get(name)!.exports;
  const body = compile();
  const { filename, dirname } = metaOf(name);
  const require = requireFrom(name);
  const module = { exports: {}, id: filename, filename, path: dirname, require };
  commonModules.set(name, module);
  try {
    body.call(module.exports, module, module.exports, require, filename, dirname);
  } catch (thrown) {
    commonModules.delete(name);
    throw thrown;
  }
  return module.exports;
}

/** What sources.unit.ts needs of ../packages/packages.unit.ts, which imports it. */
interface Packages {
  require(name: string): unknown;
}

export function requireFrom(referrer: string): Require {
  const resolve = (specifier: string): string => resolveModule(String(specifier), referrer, true);
  function require(specifier: string): unknown {
    const name = resolve(specifier);
    if (commonModules.has(name)) return commonModules.get(name)!.exports;
    if (name.startsWith(PACKAGES_ROOT)) return loadUnit<Packages>('packages').require(name);
    const content = moduleContent(name);
    if (typeof content !== 'string') return 'default' in content ? content.default : content;
    if (!isCommonJs(content, name)) return importNow(specifier, referrer);
    const evaluate = (code: string): CommonJs =>
      host.evaluate(wrapCommonJs(code), name) as CommonJs;
    return runCommonJs(name, () => compileEither(content, name, evaluate));
  }
  return Object.assign(require, { resolve });
}

const requireInProgram = requireFrom(PROGRAM_FILE);
Object.defineProperty(requireInProgram, 'main', {
  get: () => loadUnit<typeof import('./common-js.unit.ts')>('common-js').mainModule(),
});
export { requireInProgram as require };
