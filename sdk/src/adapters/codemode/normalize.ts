/** Turns what a model wrote into the source of a function, by the Executor contract's rules. */
import { parse, type Node, type Program } from 'acorn';

const FENCED = /^```(?:js|javascript|ts|typescript|jsx|tsx)?[^\S\n]*\n([^]*)```$/;

const asBody = (statements: string): string => `async () => {\n${statements}\n}`;

function tryParse(source: string): Program['body'] {
  try {
    return parse(source, { ecmaVersion: 'latest', sourceType: 'module' }).body;
  } catch {
    return [];
  }
}

export function normalize(code: string): string {
  const source = (FENCED.exec(code.trim())?.[1] ?? code).trim();
  const textOf = (node: Node): string => source.slice(node.start, node.end);
  const statements = tryParse(source);
  const last = statements.at(-1);
  const lone = statements.length === 1 ? last : undefined;

  if (lone?.type === 'FunctionDeclaration') return asBody(`${source}\nreturn ${lone.id.name}();`);
  if (lone?.type === 'ExportDefaultDeclaration') {
    const { declaration } = lone;
    const isAnonymous = 'id' in declaration && !declaration.id;
    if (isAnonymous && declaration.type === 'FunctionDeclaration') {
      return asBody(`return (${textOf(declaration)})();`);
    }
    if (isAnonymous && declaration.type === 'ClassDeclaration') {
      return asBody(`return (${textOf(declaration)});`);
    }
    return normalize(textOf(declaration));
  }
  if (last?.type !== 'ExpressionStatement') return asBody(source);
  if (lone && last.expression.type === 'ArrowFunctionExpression') return textOf(last.expression);
  return asBody(`${source.slice(0, last.start)};return (${textOf(last.expression)});`);
}
