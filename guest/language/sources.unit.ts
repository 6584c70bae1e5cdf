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
import { Part } from './parts.ts';

type Require = (specifier: string) => unknown;
type CommonJs = (
  module: { exports: unknown },
  exports: unknown,
  require: Require,
  filename: string,
  dirname: string,
) => void;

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
  if (/\.[cm]?js$/.test(name)) return compile(text);
  const outline = /\.[cm]?ts$/.test(name) ? undefined : language.outline(text);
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
  if (/\.c[jt]s$/.test(name)) return true;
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

function runCommonJs(text: string, name: string): unknown {
  const module = { exports: {} };
  const wrap = (code: string): string =>
    `(function (module, exports, require, __filename, __dirname) {${code.replace(/^#!/, '//')}\n})`;
  const body = compileEither(text, name, (code) => host.evaluate(wrap(code), name) as CommonJs);
  commonModules.set(name, module);
  try {
    const { filename, dirname } = metaOf(name);
    body.call(module.exports, module, module.exports, requireFrom(name), filename, dirname);
  } catch (thrown) {
    commonModules.delete(name);
    throw thrown;
  }
  return module.exports;
}

function requireFrom(referrer: string): Require {
  return function require(specifier) {
    const name = resolveModule(String(specifier), referrer);
    if (commonModules.has(name)) return commonModules.get(name)!.exports;
    const content = moduleContent(name);
    if (typeof content !== 'string') return 'default' in content ? content.default : content;
    return isCommonJs(content, name) ? runCommonJs(content, name) : importNow(specifier, referrer);
  };
}

const requireInProgram = requireFrom(PROGRAM_FILE);
Object.defineProperty(requireInProgram, 'main', {
  get: () => loadUnit<typeof import('./common-js.unit.ts')>('common-js').mainModule(),
});
export { requireInProgram as require };
