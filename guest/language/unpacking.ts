// Failures to iterate or to destructure. The engine names no value for these, and for a pattern it
// gives the place of whatever ran before.
import type { AnyNode } from 'acorn';
import { parser } from './lazy-parser.ts';
import { spell } from './sites.ts';

export interface Culprit {
  /** The value, if the program has a name for it. */
  name: string | undefined;
  offset: number;
}

const isFunction = (node: AnyNode): boolean => node.type.includes('Function');

function firstPattern(parent: AnyNode, type: string, from: number): Culprit | undefined {
  const children = parser().childrenOf(parent);
  for (const node of children.filter(({ end }) => end > from)) {
    if (node.type === type && node.start >= from) {
      const value = parent.type === 'VariableDeclarator' && parent.init;
      return { name: value ? spell(value) : undefined, offset: node.start };
    }
    const inner = isFunction(node) ? undefined : firstPattern(node, type, from);
    if (inner) return inner;
  }
  return undefined;
}

/** `nodes` are those around the engine's `offset`, the innermost first. */
export function findPattern(nodes: AnyNode[], type: string, offset: number): Culprit | undefined {
  const scope = nodes.find(isFunction) ?? nodes.at(-1);
  return scope && firstPattern(scope, type, offset);
}

/** What a loop or a spread was reading at the engine's place. */
export function findIterated(nodes: AnyNode[]): Culprit | undefined {
  for (let i = 0; i + 1 < nodes.length && !/Statement|Declaration/.test(nodes[i].type); i++) {
    const [node, parent] = [nodes[i], nodes[i + 1]];
    if (
      parent.type === 'SpreadElement' ||
      (parent.type === 'ForOfStatement' && parent.right === node)
    ) {
      return { name: spell(node), offset: node.start };
    }
  }
  return undefined;
}
