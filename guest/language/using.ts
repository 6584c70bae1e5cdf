// `using` and `await using`, which the engine lacks, as calls to disposal.unit.ts.
import type { AnyNode, BlockStatement, ForOfStatement, VariableDeclaration } from 'acorn';
import { defineHidden, type Start } from '../core/core.unit.ts';
import { applyEdits, insertion, type Edit, type Rewritten } from './edits.ts';
import { parser } from './lazy-parser.ts';

/** The variable that holds the resources of the nearest block, and the global that makes one. */
const RESOURCES = '$using';
export const RESOURCES_CLASS = '$Resources';

const isUsing = (node: AnyNode): node is VariableDeclaration =>
  node.type === 'VariableDeclaration' && node.kind.endsWith('using');
const isAwaited = ({ kind }: VariableDeclaration): boolean => kind === 'await using';
const adderOf = (node: VariableDeclaration): string =>
  `${RESOURCES}.${isAwaited(node) ? 'useAsync' : 'use'}`;
const toConst = (node: VariableDeclaration): Edit => [
  node.start,
  node.declarations[0].start,
  'const ',
];

const OPENING = `;const ${RESOURCES}=new ${RESOURCES_CLASS};try{`;

function closing(declarations: VariableDeclaration[]): string {
  const close = declarations.some(isAwaited)
    ? `await ${RESOURCES}.closeAsync()`
    : `${RESOURCES}.close()`;
  return `}catch($thrown){${RESOURCES}.fail($thrown)}finally{${close}}`;
}

function editStatement(node: AnyNode): Edit[] {
  if (!isUsing(node)) return editWithin(node);
  const values = node.declarations.flatMap(({ init }) => [
    insertion(init!.start, `${adderOf(node)}((`),
    ...editWithin(init!),
    insertion(init!.end, '))'),
  ]);
  return [toConst(node), ...values];
}

function editBlock({ body, end }: BlockStatement): Edit[] {
  const first = body.find((node) => !('directive' in node && node.directive))!;
  return [
    insertion(first.start, OPENING),
    ...body.flatMap(editStatement),
    insertion(end - 1, closing(body.filter(isUsing))),
  ];
}

function editLoop({ right, body }: ForOfStatement, left: VariableDeclaration): Edit[] {
  const { name } = left.declarations[0].id as { name: string };
  return [
    toConst(left),
    ...editWithin(right),
    insertion(body.start, `{${OPENING}${adderOf(left)}(${name});`),
    ...editWithin(body),
    insertion(body.end, `${closing([left])}}`),
  ];
}

function editWithin(node: AnyNode): Edit[] {
  if (node.type === 'BlockStatement' && node.body.some(isUsing)) return editBlock(node);
  if (node.type === 'ForOfStatement' && isUsing(node.left)) return editLoop(node, node.left);
  return parser().childrenOf(node).flatMap(editWithin);
}

/** Undefined if there is nothing to do. A SyntaxError from here has its offset as `pos`. */
export function lowerUsing(code: string): Rewritten | undefined {
  const edits = parser().parseProgram(code).body.flatMap(editStatement);
  return edits.length ? applyEdits(code, edits) : undefined;
}

/** The outermost statements keep their shape, so what they use is released around the program. */
export function withResources(start: Start): Start {
  const { Resources } = loadUnit<typeof import('./disposal.unit.ts')>('disposal');
  const resources = new Resources();
  defineHidden(globalThis, RESOURCES_CLASS, Resources);
  defineHidden(globalThis, RESOURCES, resources);
  return (input) =>
    start(input)
      .catch((thrown) => resources.fail(thrown))
      .finally(() => resources.closeAsync());
}
