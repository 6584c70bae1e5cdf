// What the program was doing at a place that the engine names in a stack.
import type { AnyNode, MemberExpression } from 'acorn';
import { currentProgram } from '../core/core.unit.ts';
import { parser } from './lazy-parser.ts';

/** Parsing more would spend the run's time on the wording of an error. */
const MAX_PARSED_CHARS = 100_000;

let tree: AnyNode | null | undefined;
const paths = new Map<number, AnyNode[]>();

function parse(): AnyNode | null {
  const { source } = currentProgram()!;
  try {
    return source.length > MAX_PARSED_CHARS ? null : parser().parseProgram(source);
  } catch {
    return null;
  }
}

/** The nodes around an offset into the compiled source, the innermost first. */
export function nodesAt(offset: number): AnyNode[] {
  if (paths.has(offset)) return paths.get(offset)!;
  if (tree === undefined) tree = parse();
  const path: AnyNode[] = [];
  for (let node = tree ?? undefined; node;) {
    path.unshift(node);
    node = parser()
      .childrenOf(node)
      .find(({ start, end }) => start <= offset && offset < end);
  }
  paths.set(offset, path);
  return path;
}

function spellMember({ object, property, computed, optional }: MemberExpression): string {
  if (computed) return `${spell(object)}${optional ? '?.' : ''}[${spell(property)}]`;
  return `${spell(object)}${optional ? '?.' : '.'}${spell(property)}`;
}

/** An expression as Node's messages show it. */
export function spell(node: AnyNode): string {
  switch (node.type) {
    case 'Identifier':
      return node.name;
    case 'PrivateIdentifier':
      return `#${node.name}`;
    case 'ThisExpression':
      return 'this';
    case 'Literal':
      return typeof node.value === 'string' ? JSON.stringify(node.value) : node.raw!;
    case 'MemberExpression':
      return spellMember(node);
    case 'CallExpression':
      return `${spell(node.callee)}(...)`;
    case 'ChainExpression':
      return spell(node.expression);
    case 'AwaitExpression':
      return `(await ${spell(node.argument)})`;
    default:
      return '(intermediate value)';
  }
}
