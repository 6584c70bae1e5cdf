// Turns a program's outermost declarations into assignments to the variables of its session.
// Text is only overwritten or inserted, so that every place in it can be traced back.
import type { AnyNode, ImportDeclaration, Pattern, VariableDeclaration } from 'acorn';
import type { Insertion } from '../core/core.unit.ts';
import { parser } from '../language/lazy-parser.ts';
import { Part, type Outline } from '../language/parts.ts';

/** A declared function gets another name, so that its own name always means the session's variable. */
export const FUNCTION_PREFIX = '$declared_';

export interface Declarations {
  /** As long as the code. */
  body: string;
  insertions: Insertion[];
  variables: string[];
  functions: string[];
  imports: { specifier: string; names: [variable: string, exported: string | null][] }[];
  /** The variable that holds the default export. */
  defaultName?: string;
}

const FUNCTION_HEAD = /^(?:async\s+)?function\b[\s*]*([\p{ID_Continue}$]+)/u;
const CLASS_HEAD = /^class\s+(?!extends\b)([\p{ID_Continue}$]+)/u;
const LISTED_DEFAULT = /([\p{ID_Continue}$]+)\s+as\s+default\b/u;
/** Most declarations: their statement needs no parser, since with no comma it declares one name. */
const SIMPLE_DECLARATION = /^(const|let|var)\s+([\p{ID_Continue}$]+)\s*=[^,]*$/u;
const MAY_DECLARE = /^(?:const|let)\b|\bvar\b/;

function namesIn(pattern: Pattern | null): string[] {
  switch (pattern?.type) {
    case 'Identifier':
      return [pattern.name];
    case 'ObjectPattern':
      return pattern.properties.flatMap((each) => namesIn('value' in each ? each.value : each));
    case 'ArrayPattern':
      return pattern.elements.flatMap(namesIn);
    case 'RestElement':
      return namesIn(pattern.argument);
    case 'AssignmentPattern':
      return namesIn(pattern.left);
    default:
      return [];
  }
}

const declaredBy = (node: VariableDeclaration): string[] =>
  node.declarations.flatMap(({ id }) => namesIn(id));

/** The names that `var` declares anywhere in a statement, but not in its functions and classes. */
function hoistedNames(node: AnyNode): string[] {
  if (/Function|Class|Expression$/.test(node.type)) return [];
  if (node.type === 'VariableDeclaration') return node.kind === 'var' ? declaredBy(node) : [];
  return parser().childrenOf(node).flatMap(hoistedNames);
}

/** Undefined for text that the engine will refuse in its own words. */
function parseStatement(text: string): AnyNode | undefined {
  try {
    return parser().parseProgram(text).body[0];
  } catch {
    return undefined;
  }
}

function importedNames({ specifiers }: ImportDeclaration): [string, string | null][] {
  return specifiers.map((each) => {
    if (each.type !== 'ImportSpecifier') {
      return [each.local.name, each.type === 'ImportDefaultSpecifier' ? 'default' : null];
    }
    const { imported } = each;
    return [each.local.name, 'name' in imported ? imported.name : String(imported.value)];
  });
}

class Rewriter {
  readonly found: Declarations = {
    body: '',
    insertions: [],
    variables: [],
    functions: [],
    imports: [],
  };

  readonly code: string;

  constructor(code: string) {
    this.code = code;
  }

  /** Overwrites a stretch with `text` and spaces, and keeps its line breaks. Stretches come in order. */
  overwrite(start: number, length: number, text: string): void {
    const rest = this.code.slice(start + text.length, start + length).replace(/[^\n]/g, ' ');
    this.found.body += this.code.slice(this.found.body.length, start) + text + rest;
  }

  takeImport(text: string, start: number): void {
    const node = parseStatement(text);
    if (!node || !('source' in node) || node.source?.type !== 'Literal') return;
    const names = node.type === 'ImportDeclaration' ? importedNames(node) : [];
    this.found.imports.push({ specifier: String(node.source.value), names });
    this.overwrite(start, text.length, ';');
  }

  /** `text` is `export default`, which `exported` follows, or a list with `as default` in it. */
  takeDefaultExport(text: string, start: number, exported: string, end: number): void {
    const named =
      LISTED_DEFAULT.exec(text) ?? FUNCTION_HEAD.exec(exported) ?? CLASS_HEAD.exec(exported);
    this.overwrite(start, text.length, ';');
    this.found.defaultName = named?.[1] ?? '$default';
    if (!named) this.found.insertions.push([start + text.length, 'var $default ='], [end, ';']);
  }

  takeFunction(text: string, start: number): void {
    const [head, name] = FUNCTION_HEAD.exec(text) ?? [];
    if (!head) return;
    this.found.insertions.push([start + head.length - name.length, FUNCTION_PREFIX]);
    this.found.functions.push(name);
  }

  /** Inside `with`, a `var` with a value assigns to the object's property of that name. */
  takeStatement(text: string, start: number): void {
    const { insertions, variables } = this.found;
    const [, className] = CLASS_HEAD.exec(text) ?? [];
    const [, keyword, name] = SIMPLE_DECLARATION.exec(text) ?? [];
    if (className) {
      insertions.push([start, `var ${className} = `], [start + text.length, ';']);
      variables.push(className);
    } else if (keyword) {
      this.overwrite(start, keyword.length, 'var');
      variables.push(name);
    } else if (MAY_DECLARE.test(text)) {
      const node = parseStatement(text);
      if (node?.type === 'VariableDeclaration') this.takeDeclaration(node, start);
      else if (node) variables.push(...hoistedNames(node));
    }
  }

  takeDeclaration(node: VariableDeclaration, start: number): void {
    this.found.variables.push(...declaredBy(node));
    if (node.kind === 'var') return;
    this.overwrite(start, node.kind.length, 'var');
    for (const { init, end } of node.declarations) {
      if (!init) this.found.insertions.push([start + end, ' = undefined']);
    }
  }
}

export function rewriteDeclarations(code: string, outline: Outline): Declarations {
  const rewriter = new Rewriter(code);
  for (let i = 0; i < outline.length; i += 3) {
    const [kind, start, end] = outline.slice(i, i + 3) as [Part, number, number];
    const text = code.slice(start, end);
    if (kind === Part.Import) rewriter.takeImport(text, start);
    else if (kind === Part.Export) rewriter.overwrite(start, text.length, ';');
    else if (kind === Part.DefaultExport) {
      const [from, to = end] = outline.slice(i + 4, i + 6);
      rewriter.takeDefaultExport(text, start, code.slice(from ?? end, to), to);
    } else if (kind === Part.FunctionDeclaration) rewriter.takeFunction(text, start);
    else if (kind === Part.Statement || kind === Part.Block) rewriter.takeStatement(text, start);
  }
  rewriter.overwrite(code.length, 0, '');
  return rewriter.found;
}
