// The engine's terse messages, in Node's words and with the names that it leaves out.
import type { AnyNode } from 'acorn';
import { currentProgram, moduleContent, namespaceNames } from '../core/core.unit.ts';
import { nodesAt, spell } from './sites.ts';
import { isInGuestCode, isInProgram, sourceOffset, type StackFrame } from './stack.ts';
import { explainUndefined } from './suggest.ts';

interface Failure {
  error: Error;
  /** The built-in that threw, if one did. */
  builtIn: string | undefined;
  /** The nodes around the program's part in it, the innermost first. This loads the parser. */
  nodes(): (AnyNode | undefined)[];
}

type Rewording = string | ((failure: Failure, ...groups: string[]) => string | undefined);

function notAFunction({ builtIn, nodes }: Failure): string | undefined {
  const [node] = nodes();
  if (node?.type === 'TaggedTemplateExpression') return `${spell(node.tag)} is not a function`;
  if (node?.type !== 'CallExpression' && node?.type !== 'NewExpression') return undefined;
  const callee = spell(node.callee);
  if (builtIn) return `An argument of ${callee} is not a function`;
  return `${callee} is not a ${node.type === 'NewExpression' ? 'constructor' : 'function'}`;
}

/** The engine names no place for these, only the statement or expression before. */
function operands(
  nodes: Failure['nodes'],
  pick: (node: AnyNode) => AnyNode | null | undefined | false,
): string | undefined {
  const statement = nodes().find((node) => /Statement|Declaration/.test(node!.type));
  if (!statement) return undefined;
  const { childrenOf } = loadUnit<typeof import('./parser.unit.ts')>('parser');
  const search = (node: AnyNode): AnyNode[] => {
    const inner = childrenOf(node).filter(({ type }) => !/Statement|Function/.test(type));
    const picked = pick(node);
    return [...(picked ? [picked] : []), ...inner.flatMap(search)];
  };
  return search(statement).map(spell).join(' or ') || undefined;
}

function notIterable({ builtIn, nodes }: Failure): string {
  if (builtIn) return `The argument of ${builtIn} is not iterable`;
  const names = operands(nodes, (node) => {
    if (node.type === 'ForOfStatement') return node.right;
    if (node.type === 'SpreadElement') return node.argument;
    return node.type === 'VariableDeclarator' && node.id.type === 'ArrayPattern' && node.init;
  });
  return `${names ?? 'The value'} is not iterable`;
}

function notAnObject({ builtIn, nodes }: Failure): string {
  if (builtIn) return 'Cannot convert undefined or null to object';
  const names = operands(
    nodes,
    (node) => node.type === 'VariableDeclarator' && node.id.type === 'ObjectPattern' && node.init,
  );
  return `Cannot destructure ${names ? `'${names}'` : 'a value'} as it is undefined or null`;
}

function notDefined({ error, nodes }: Failure, name: string): string {
  const [node, user] = nodes();
  return explainUndefined(error, name, user?.type === 'CallExpression' && user.callee === node);
}

function notInitialized(_: Failure, name: string): string {
  const message = `Cannot access '${name}' before initialization`;
  if (!namespaceNames().includes(name)) return message;
  return `${message}. The variable hides the namespace of that name: call sdk.${name} instead.`;
}

function readOnly({ nodes }: Failure, name: string): string {
  const isMember = nodes()[0]?.type === 'MemberExpression';
  return isMember
    ? `Cannot assign to read only property '${name}' of object`
    : `Assignment to constant variable '${name}'.`;
}

function noSuchExport(_: Failure, name: string, module: string): string {
  const content = moduleContent(module);
  const message = `The requested module '${module}' does not provide an export named '${name}'`;
  if (typeof content === 'string') return message;
  return `${message}. It exports: ${Object.keys(content).join(', ')}`;
}

const REWORDINGS: [RegExp, Rewording][] = [
  [/^not a (?:function|constructor)$/, notAFunction],
  [/^value is not iterable$|^cannot read property 'Symbol.iterator' of/, notIterable],
  [/^cannot convert to object$/, notAnObject],
  [/^cannot read property '(.*)' of (\w+)$/, "Cannot read properties of $2 (reading '$1')"],
  [/^cannot set property '(.*)' of (\w+)$/, "Cannot set properties of $2 (setting '$1')"],
  [/^cannot (read|set) property of (\w+)$/, 'Cannot $1 properties of $2'],
  [/^'(.*)' is not defined$/, notDefined],
  [/^(\S+) is not initialized$/, notInitialized],
  [/^'(.*)' is read-only$/, readOnly],
  [/^Could not find export '(.*)' in module '(.*)'$/, noSuchExport],
  [/^stack overflow$/, 'Maximum call stack size exceeded'],
  [/^string too long$/, 'Invalid string length'],
  [/^invalid array length$/, 'Invalid array length'],
  [/^Date value is NaN$/, 'Invalid time value'],
  [/^circular reference$/, 'Converting circular structure to JSON'],
  [/^empty array$/, 'Reduce of empty array with no initial value'],
  [
    /^cannot convert bigint to number$/,
    'Cannot mix BigInt and other types, use explicit conversions',
  ],
];

const ENGINE_ERRORS: unknown[] = [TypeError, ReferenceError, RangeError, SyntaxError];

function inJson(message: string, { line, column }: StackFrame): string {
  if (message.includes('JSON')) return message;
  const fault = message.replace(/^unexpected token:/, 'Unexpected token');
  return `${fault}: the text is not valid JSON (line ${line} column ${column})`;
}

/** Undefined if the message is not the engine's, or is good as it is. */
export function reword(error: Error, readFrames: () => StackFrame[]): string | undefined {
  if (!ENGINE_ERRORS.some((kind) => error instanceof (kind as ErrorConstructor))) return undefined;
  const { message } = error;
  const frames = readFrames();
  if (frames[0]?.file === '<input>' && frames[1]?.name === 'parse')
    return inJson(message, frames[0]);
  const [pattern, rewording] = REWORDINGS.find(([pattern]) => pattern.test(message)) ?? [];
  // A program may throw such words itself.
  if (!pattern || currentProgram()?.code.includes(message)) return undefined;
  if (typeof rewording === 'string') return message.replace(pattern, rewording);

  const site = frames.find(isInGuestCode);
  const failure: Failure = {
    error,
    builtIn: frames[0]?.file === 'native' ? frames[0].name : undefined,
    nodes: () => (site && isInProgram(site) ? nodesAt(sourceOffset(site)) : []),
  };
  return rewording!(failure, ...pattern.exec(message)!.slice(1));
}
