// A full parser of JavaScript, for errors and for programs that the outline gives up on.
import { Parser, type AnyNode, type Options, type Program } from 'acorn';
import { Part, type Outline } from './parts.ts';

/** Loose enough for both a function's body and a module. */
const OPTIONS: Options = {
  ecmaVersion: 'latest',
  allowReturnOutsideFunction: true,
  allowAwaitOutsideFunction: true,
  allowImportExportEverywhere: true,
};

/** The outermost statements of a body are a function's, so they may declare with `using`. */
class BodyParser extends Parser {
  declare readonly scopeStack: unknown[];

  get allowUsing(): boolean {
    return this.scopeStack.length === 1 || Reflect.get(Parser.prototype, 'allowUsing', this);
  }
}

/** A SyntaxError from here has its offset as `pos`. */
export const parseProgram = (code: string): Program => BodyParser.parse(code, OPTIONS);

export const childrenOf = (node: AnyNode): AnyNode[] =>
  Object.values(node)
    .flat()
    .filter((child) => typeof child?.type === 'string');

/** The child that names a property, and so no variable. */
function propertyNameOf(node: AnyNode): AnyNode | undefined {
  if (!('computed' in node) || node.computed) return undefined;
  if (node.type === 'MemberExpression') return node.property;
  return node.type === 'Property' && node.shorthand ? undefined : node.key;
}

function countNames(node: AnyNode, name: string): number {
  if (node.type === 'Identifier') return Number(node.name === name);
  const variables = childrenOf(node).filter((child) => child !== propertyNameOf(node));
  return variables.reduce((count, child) => count + countNames(child, name), 0);
}

/** Whether one identifier has that name, apart from properties. False if the code does not parse. */
export function isNamedOnce(code: string, name: string): boolean {
  try {
    return countNames(parseProgram(code), name) === 1;
  } catch {
    return false;
  }
}

function kindOf(node: AnyNode, code: string): Part {
  switch (node.type) {
    case 'BlockStatement':
      return Part.Block;
    case 'FunctionDeclaration':
      return Part.FunctionDeclaration;
    case 'ExpressionStatement': {
      const { type, start } = node.expression;
      const inParentheses = code[node.start] === '(' && start > node.start;
      const isFunction = type === 'ArrowFunctionExpression' || inParentheses;
      return isFunction ? Part.FunctionExpression : Part.Expression;
    }
    case 'ImportDeclaration':
    case 'ExportAllDeclaration':
      return Part.Import;
    case 'ExportDefaultDeclaration':
      return Part.DefaultExport;
    case 'ExportNamedDeclaration': {
      const names = node.specifiers.map(({ exported }) => 'name' in exported && exported.name);
      return names.includes('default')
        ? Part.DefaultExport
        : node.source
          ? Part.Import
          : Part.Export;
    }
    default:
      return Part.Statement;
  }
}

/** The same outline as src/worker/outline/ gives, also for programs that are too hard for it. */
export function outline(code: string): Outline {
  const program = parseProgram(code);
  const partsOf = (node: AnyNode): Outline => {
    if (node.type === 'EmptyStatement') return [];
    if (node.type !== 'ExportNamedDeclaration' || !node.declaration) {
      return [kindOf(node, code), node.start, node.end];
    }
    return [Part.Export, node.start, node.declaration.start, ...partsOf(node.declaration)];
  };
  return program.body.flatMap(partsOf);
}
