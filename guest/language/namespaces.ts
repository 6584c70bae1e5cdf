// TypeScript's namespaces, which sucrase would drop with all their values. Each is disguised as an
// `if` statement while the types are stripped, and then becomes a function that fills an object.
import type { AnyNode, BlockStatement, Declaration, Pattern } from 'acorn';
import { parse } from 'sucrase/dist/esm/parser/index.js';
import { applyEdits, insertion, type Edit, type Rewritten } from './edits.ts';
import { parser } from './lazy-parser.ts';

/** The first name in a disguise's condition, and later the object that is being filled. */
const SELF = '$ns';
const NAME = String.raw`[\p{ID_Start}_$][\p{ID_Continue}$]*`;

/** What reads like a namespace's head, even in a string or a comment. */
function findHeads(text: string): Edit[] {
  const head = String.raw`\b(export +)?(declare +)?namespace +(${NAME}(?:\.${NAME})*)(?=\s*\{)`;
  return [...text.matchAll(new RegExp(head, 'gu'))]
    .filter(([, , isDeclared]) => !isDeclared)
    .map(({ 0: whole, 1: isExported, 3: path, index }) => {
      const disguise = `if(${SELF},${isExported ? '1,' : ''}${path})`;
      return [index, index + whole.length, disguise.padEnd(whole.length)];
    });
}

/** Rewrites each namespace's head as an `if` of the same length, so that no column moves. */
export function disguiseNamespaces(text: string): string {
  const heads = text.includes('namespace ') ? findHeads(text) : [];
  if (!heads.length) return text;
  const { tokens } = parse(applyEdits(text, heads).code, false, true, false);
  const keywords = tokens.filter(({ start, end }) => end - start === 'if'.length);
  const starts = new Set(keywords.map(({ start }) => start));
  const inCode = heads.filter(([start]) => starts.has(start));
  return applyEdits(text, inCode).code;
}

interface Namespace {
  start: number;
  path: string[];
  isExported: boolean;
  block: BlockStatement;
}

function asNamespace(node: AnyNode, code: string): Namespace | undefined {
  if (node.type !== 'IfStatement' || !code.startsWith(`if(${SELF},`, node.start)) return undefined;
  const words = code.slice(node.test.start, node.test.end).split(',');
  const block = node.consequent as BlockStatement;
  return { start: node.start, path: words.at(-1)!.split('.'), isExported: words.length > 2, block };
}

/** A namespace that holds only types declares no variable, and so may share its name with one. */
function hasValues({ block }: Namespace, code: string): boolean {
  return block.body.some((node) => {
    const inner = asNamespace(node, code);
    return inner ? hasValues(inner, code) : node.type !== 'EmptyStatement';
  });
}

function namesIn(pattern: Pattern | null): string[] {
  switch (pattern?.type) {
    case 'Identifier':
      return [pattern.name];
    case 'ArrayPattern':
      return pattern.elements.flatMap(namesIn);
    case 'ObjectPattern':
      return pattern.properties.flatMap((part) => namesIn('value' in part ? part.value : part));
    case 'AssignmentPattern':
      return namesIn(pattern.left);
    case 'RestElement':
      return namesIn(pattern.argument);
    default:
      return [];
  }
}

function declaredBy(node: AnyNode | null | undefined): string[] {
  if (node?.type === 'ExportNamedDeclaration') return declaredBy(node.declaration);
  if (node?.type === 'VariableDeclaration')
    return node.declarations.flatMap(({ id }) => namesIn(id));
  const isNamed = node?.type === 'FunctionDeclaration' || node?.type === 'ClassDeclaration';
  return isNamed ? namesIn(node.id) : [];
}

function publish(declaration: Declaration): string {
  const mayChange = declaration.type === 'VariableDeclaration' && declaration.kind !== 'const';
  const share = (name: string): string =>
    `Object.defineProperty(${SELF},"${name}",{get:()=>${name},set:($to)=>{${name}=$to},` +
    'enumerable:true,configurable:true});';
  const copy = (name: string): string => `${SELF}.${name}=${name};`;
  return `;${declaredBy(declaration)
    .map(mayChange ? share : copy)
    .join('')}`;
}

function editExports({ block }: Namespace): Edit[] {
  return block.body.flatMap((node: AnyNode): Edit[] =>
    node.type === 'ExportNamedDeclaration' && node.declaration
      ? [[node.start, node.declaration.start, ';'], insertion(node.end, publish(node.declaration))]
      : [],
  );
}

/** `declared` has the names that it merges with, and gains its own. */
function editFrame(namespace: Namespace, isOutermost: boolean, declared: Set<string>): Edit[] {
  const { start, path, isExported, block } = namespace;
  const [first, ...rest] = path;
  const keyword = isExported && isOutermost ? 'export var' : 'var';
  const member = (name: string): string => `${name}=${SELF}.${name}??={}`;
  let opening = `${declared.has(first) ? '' : `${keyword} ${first}`};(function(${SELF}){`;
  let closing = `})(${isExported && !isOutermost ? member(first) : `${first}??={}`});`;
  for (const name of rest) {
    opening += `var ${name};(function(${SELF}){`;
    closing = `})(${member(name)});${closing}`;
  }
  declared.add(first);
  return [
    [start, block.start + 1, opening],
    [block.end - 1, block.end, closing],
  ];
}

function editWithin(parent: AnyNode, code: string): Edit[] {
  const children = parser().childrenOf(parent);
  const declared = new Set(children.flatMap(declaredBy));
  return children.flatMap((node): Edit[] => {
    const namespace = asNamespace(node, code);
    if (!namespace) return editWithin(node, code);
    if (!hasValues(namespace, code)) return [[node.start, node.end, ';']];
    const [opening, closing] = editFrame(namespace, parent.type === 'Program', declared);
    return [opening, ...editExports(namespace), ...editWithin(namespace.block, code), closing];
  });
}

/** `code` is what was disguised, without its types. A SyntaxError has its offset as `pos`. */
export const lowerNamespaces = (code: string): Rewritten =>
  applyEdits(code, editWithin(parser().parseProgram(code), code));
