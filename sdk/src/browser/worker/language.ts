// Reading and compiling a program without src/worker/outline/, and without a loader of modules.
import { tokenizer, tokTypes, type AnyNode } from 'acorn';
import { outline as parseOutline, parseProgram } from '../../../../guest/language/parser.unit.ts';
import { Part, type Outline } from '../../../../guest/language/parts.ts';
import { framesOf, placeInFile } from './frames.ts';

interface Module {
  run(exports: object): Promise<void>;
  exports: object;
}

/** A call by any other name than `eval` runs in the global scope. */
const globalEval = eval;
/** Matches what may be TypeScript. A false match only costs the loading of the compiler. */
const AFTER_TYPE_ARGUMENTS = /[^=]>\s*(?:\?\.\s*)?[(`]/;
/** Has the length of `export default`, so that columns do not move. */
const ASSIGN_DEFAULT = ';$out.default=';

const blank = (text: string): string => text.replace(/[^\n]/g, ' ');

export function evaluate(source: string, fileName: string): unknown {
  try {
    return globalEval(`${source}\n//# sourceURL=${fileName}`);
  } catch (thrown) {
    if (thrown instanceof SyntaxError) placeInFile(thrown, fileName);
    throw thrown;
  }
}

/** For the two last statements that only parse as expressions: an object, and a nameless function. */
function outlineExpression(code: string): Outline | undefined {
  const starts: [at: number, part: Part][] = [];
  let depth = 0;
  for (const { type, start } of tokenizer(code, { ecmaVersion: 'latest' })) {
    if (depth === 0 && type === tokTypes.braceL) starts[1] = [start, Part.Block];
    starts[0] ??= [start, Part.FunctionDeclaration];
    if (type === tokTypes.braceL || type === tokTypes.dollarBraceL) depth++;
    if (type === tokTypes.braceR) depth--;
  }
  const [at, part] = /^(async\s+)?function\s*\(/.test(code.slice(starts[0][0]))
    ? starts[0]
    : starts[1];
  const before = code.slice(0, at);
  const isStatement = parseProgram(`${before}{}`).body.at(-1)?.start === at;
  if (!isStatement || parseProgram(`0,${code.slice(at)}`).body.length !== 1) return undefined;
  return [...parseOutline(before), part, at, code.length];
}

function outline(code: string): Outline | undefined {
  for (const read of [parseOutline, outlineExpression]) {
    try {
      const parts = read(code);
      const isAmbiguous = code.includes('<') && AFTER_TYPE_ARGUMENTS.test(code);
      return parts && isAmbiguous ? [...parts, Part.NotPlain, 0, 0] : parts;
    } catch {
      // The reader of TypeScript says what is wrong.
    }
  }
  return undefined;
}

/** A module's statement as a function's, and what must follow the last of them. */
function withoutExport(node: AnyNode, source: string): [statement: string, ending?: string] {
  const text = source.slice(node.start, node.end);
  if ('source' in node && node.source?.type === 'Literal') {
    const message = `Cannot find module '${node.source.value}'. Nothing can be imported in a browser`;
    throw Object.assign(new Error(message), { code: 'ERR_MODULE_NOT_FOUND' });
  }
  if (node.type !== 'ExportDefaultDeclaration' && node.type !== 'ExportNamedDeclaration')
    return [text];
  const bare = (from: number): string =>
    blank(source.slice(node.start, from)).replace(' ', ';') + source.slice(from, node.end);
  if (node.type === 'ExportNamedDeclaration') {
    const main = node.specifiers.find(
      ({ exported }) => 'name' in exported && exported.name === 'default',
    );
    const ending = main && ASSIGN_DEFAULT + source.slice(main.local.start, main.local.end);
    return [bare(node.declaration?.start ?? node.end), ending];
  }
  const { declaration } = node;
  if (declaration.type.endsWith('Declaration') && 'id' in declaration && declaration.id) {
    return [bare(declaration.start), ASSIGN_DEFAULT + declaration.id.name];
  }
  return [
    `${text.replace(/^export[^]*?default/, (words) => ASSIGN_DEFAULT + blank(words).replace(/ {1,14}/, ''))};`,
  ];
}

function compileModule(source: string, name: string): Module {
  let body = '';
  let endings = '';
  let copied = 0;
  for (const node of parseProgram(source).body) {
    const [statement, ending = ''] = withoutExport(node, source);
    body += source.slice(copied, node.start) + statement;
    endings += ending;
    copied = node.end;
  }
  // The opening gets a line of its own, which the name tells errors.ts to discount.
  const script = `(async function ($out) { 'use strict';\n${body}\n${endings}})`;
  return { run: evaluate(script, `${name}-module`) as Module['run'], exports: {} };
}

export const language = {
  outline,
  framesOf,
  compileModule,
  runModule: ({ run, exports }: Module): Promise<void> => run(exports),
  exportsOf: ({ exports }: Module): object => exports,
};
