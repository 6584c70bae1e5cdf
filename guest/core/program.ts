// From the text that a model wrote to a function that runs it. docs/guest.md lists the shapes.
import { Part, type Outline } from '../language/parts.ts';
import { apply } from './builtins.ts';
import { errors } from './errors.ts';
import { host } from './host.ts';
import { language, metaOf } from './language.ts';

export const PROGRAM_FILE = 'program';

export type Start = (input: unknown) => Promise<unknown>;
export type Insertion = [at: number, text: string];

/** What it takes to trace a place in the compiled source back to the text as given. */
export interface Program {
  /** JavaScript, on the same lines as the text. */
  code: string;
  outline: Outline;
  /** What the engine was given: `code` with the insertions, which are in order. */
  source: string;
  insertions: Insertion[];
  /** What the engine was told to call it, if not PROGRAM_FILE. */
  file?: string;
}

/** Makes a body whose declarations outlive it. `start` runs what its source evaluates to. */
export type BodyRewriter = (
  base: Program,
  ending: Insertion | undefined,
) => {
  body: string;
  insertions: Insertion[];
  closing: string;
  file: string;
  start(evaluated: unknown): Promise<unknown>;
};

/** Only where a function is written out: `const main = shop.refund` must not call that tool. */
const MAIN_DECLARATION =
  /^(?:(?:async\s+)?function[\s*]+main\s*\(|(?:const|let|var)\s+main\s*=\s*(?:async\b|function\b|\(|[\w$]+\s*=>))/;
/** It starts with a declaration, which cannot complete a last statement that was cut short. */
const RETURN_MAIN = "\nconst $main = typeof main === 'function' ? main : undefined; return $main";

let program: Program | undefined;

let directive = '';
let rewriteBody: BodyRewriter | undefined;

/** For a session. Every later program is then a body, even one with a default export. */
export function setBodyRewriter(rewriter: BodyRewriter): void {
  rewriteBody = rewriter;
}

export const isSession = (): boolean => rewriteBody !== undefined;

/** Compiles every later program as if it began with `"use strict"`. */
export function makeProgramsStrict(): void {
  directive = '"use strict";';
}

export const currentProgram = (): Program | undefined => program;

export function forgetProgram(): void {
  program = undefined;
}

/** Whether the engine could not parse that file itself, rather than one that it imports. */
export const isSyntaxErrorIn = (file: string, thrown: unknown): boolean =>
  thrown instanceof SyntaxError &&
  language
    .framesOf(thrown)
    .startsWith(`    at ${(file === PROGRAM_FILE && program?.file) || file}:`);

function insert(code: string, insertions: Insertion[]): string {
  let source = '';
  let copied = 0;
  for (let i = 0; i < insertions.length; i++) {
    source += code.slice(copied, (copied = insertions[i][0])) + insertions[i][1];
  }
  return source + code.slice(copied);
}

const resultOf = (value: unknown, input: unknown): unknown =>
  typeof value === 'function' ? apply(value, undefined, [input]) : value;

function compileModule(source: string, isBody: boolean): Start {
  const module = language.compileModule(source, PROGRAM_FILE, metaOf(PROGRAM_FILE));
  return async (input) => {
    await language.runModule(module);
    const main = language.exportsOf(module).default;
    return isBody ? (main as () => unknown)() : resultOf(main, input);
  };
}

/** A body's `import` and `export` statements, blanked, and the imports again for after its end. */
function liftImports(code: string, outline: Outline): [body: string, imports: string] {
  let body = '';
  let imports = '';
  for (let i = 0; i < outline.length; i += 3) {
    if (outline[i] !== Part.Import && outline[i] !== Part.Export) continue;
    const text = code.slice(outline[i + 1], outline[i + 2]);
    body += `${code.slice(body.length, outline[i + 1])};${text.slice(1).replace(/[^\n]/g, ' ')}`;
    if (outline[i] === Part.Import) imports += `\n${text}`;
  }
  return [body + code.slice(body.length), imports];
}

function compileBody(base: Program, isModule: boolean, ending?: Insertion): Start {
  const { code, outline } = base;
  if (rewriteBody) {
    const { body, insertions, closing, file, start } = rewriteBody(base, ending);
    program = { code, outline, insertions, file, source: insert(body, insertions) + closing };
    const evaluated = host.evaluate(program.source, file);
    return () => start(evaluated);
  }
  // After a parenthesis, the engine would read the whole program once more, to look for an arrow.
  const opening = isModule
    ? 'export default async function () {'
    : `0, async function () {${directive}`;
  const insertions: Insertion[] = [[0, opening]];
  if (ending) insertions.push(ending);
  if (!isModule) {
    program = { code, outline, insertions, source: `${insert(code, insertions)}\n}` };
    const body = host.evaluate(program.source, PROGRAM_FILE) as () => Promise<unknown>;
    return () => body();
  }
  const [body, imports] = liftImports(code, outline);
  program = { code, outline, insertions, source: `${insert(body, insertions)}\n}${imports}` };
  return compileModule(program.source, true);
}

/** Whether an outermost statement declares a function `main`, and nothing else names it. */
function hasUncalledMain(code: string, outline: Outline): boolean {
  if (!code.includes('main')) return false;
  let isDeclared = false;
  for (let i = 0; i < outline.length; i += 3) {
    if (outline[i] !== Part.Statement && outline[i] !== Part.FunctionDeclaration) continue;
    isDeclared ||= MAIN_DECLARATION.test(code.slice(outline[i + 1], outline[i + 2]));
  }
  type Parser = typeof import('../language/parser.unit.ts');
  return (
    isDeclared &&
    (code.split('main').length === 2 || loadUnit<Parser>('parser').isNamedOnce(code, 'main'))
  );
}

function callingItsValue(start: Start): Start {
  return async (input) => resultOf(await start(input), input);
}

/** Throws what the engine does. Runs nothing. */
export function compileProgram(code: string, outline: Outline): Start {
  if (!outline.length) {
    throw errors().syntaxError('The program is empty: it has no statement', { line: 1, column: 1 });
  }
  const base: Program = { code, outline, source: code, insertions: [] };
  let statements = 0;
  let last = Part.Statement;
  let lastStart = 0;
  let isModule = false;
  let hasDefault = false;
  for (let i = 0; i < outline.length; i += 3) {
    const kind: Part = outline[i];
    if (kind < Part.Import) {
      statements++;
      last = kind;
      lastStart = outline[i + 1];
    } else if (kind !== Part.NotPlain) {
      isModule = true;
      hasDefault ||= kind === Part.DefaultExport;
    }
  }

  if (hasDefault && rewriteBody) return callingItsValue(compileBody(base, true));
  if (hasDefault) {
    program = base;
    return compileModule(code, false);
  }
  if (last === Part.Expression) return compileBody(base, isModule, [lastStart, 'return ']);
  // In a session, a lone function is declared for later runs to call.
  const isLoneFunction = last === Part.FunctionDeclaration && statements === 1 && !rewriteBody;
  if (last === Part.FunctionExpression || isLoneFunction) {
    return callingItsValue(compileBody(base, isModule, [lastStart, 'return ']));
  }
  if (last === Part.Block) {
    try {
      // As in Node's REPL, `{ total, count }` is meant as an object.
      return compileBody(base, isModule, [lastStart, 'return ']);
    } catch (thrown) {
      if (!isSyntaxErrorIn(PROGRAM_FILE, thrown)) throw thrown;
    }
  }
  if (!code.startsWith('return', lastStart) && hasUncalledMain(code, outline)) {
    return callingItsValue(compileBody(base, isModule, [code.length, RETURN_MAIN]));
  }
  return compileBody(base, isModule);
}

/** Only the last part can be of this kind. */
export const needsFullReader = (outline: Outline): boolean =>
  outline[outline.length - 3] === Part.NotPlain;

/** Undefined unless it is surely JavaScript. */
export function readJavaScript(code: string): Start | undefined {
  const outline = language.outline(code);
  if (!outline || needsFullReader(outline)) return undefined;
  try {
    return compileProgram(code, outline);
  } catch (thrown) {
    if (isSyntaxErrorIn(PROGRAM_FILE, thrown)) return undefined;
    throw thrown;
  }
}

let read = readJavaScript;

/** For a flavor that can read more. */
export function setProgramReader(reader: (code: string) => Start): void {
  read = reader;
}

/** Undefined if it takes the `typescript` flavor to read the text, or to say what is wrong. */
export function readProgram(text: string): Start | undefined {
  const mayBeWrapped =
    text[0] === '#' || text[0] === '\uFEFF' || text.includes('```') || text.includes('~~~');
  type Unit = typeof import('../language/unwrap.unit.ts');
  return read(mayBeWrapped ? loadUnit<Unit>('unwrap').unwrap(text) : text);
}
