// The engine's terse messages, in Node's words and with the names that it leaves out.
import type { AnyNode } from 'acorn';
import { currentProgram, moduleContent, namespaceNames } from '../core/core.unit.ts';
import { nodesAt, spell } from './sites.ts';
import { isInGuestCode, isInProgram, sourceOffset, type StackFrame } from './stack.ts';
import { explainUndefined } from './suggest.ts';
import { findIterated, findPattern, type Culprit } from './unpacking.ts';

interface Failure {
  error: Error;
  /** The built-in that threw, if one did. */
  builtIn: string | undefined;
  /** The program's own frame, unless the failure was in a module that it imports. */
  site: StackFrame | undefined;
  /** The nodes around it, the innermost first. This loads the parser. */
  nodes(): AnyNode[];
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

function blame({ site }: Failure, culprit: Culprit | undefined): string | undefined {
  if (site && culprit) site.offset = culprit.offset;
  return culprit?.name;
}

const nextPattern = ({ site, nodes }: Failure, type: string): Culprit | undefined =>
  site && findPattern(nodes(), type, sourceOffset(site));

function notIterable(failure: Failure): string {
  if (failure.builtIn) return `The argument of ${failure.builtIn} is not iterable`;
  const culprit = findIterated(failure.nodes()) ?? nextPattern(failure, 'ArrayPattern');
  return `${blame(failure, culprit) ?? 'The value'} is not iterable`;
}

function notAnObject(failure: Failure): string {
  if (failure.builtIn) return 'Cannot convert undefined or null to object';
  const name = blame(failure, nextPattern(failure, 'ObjectPattern'));
  return `Cannot destructure ${name ? `'${name}'` : 'a value'} as it is undefined or null`;
}

function notDefined({ error, nodes }: Failure, name: string): string {
  const [node, user] = nodes();
  return explainUndefined(error, name, user?.type === 'CallExpression' && user.callee === node);
}

function notInitialized(_: Failure, name: string): string {
  if (name === 'this')
    return "Must call super constructor in derived class before accessing 'this'";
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

const notGlobal = ({ builtIn }: Failure): string =>
  `String.prototype.${builtIn} called with a non-global RegExp argument`;

const malformedUri = ({ error }: Failure): string | undefined =>
  error instanceof URIError ? 'URI malformed' : undefined;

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
  [/^toPrimitive$/, 'Cannot convert object to primitive value'],
  [/^cannot convert symbol to (\w+)$/, 'Cannot convert a Symbol value to a $1'],
  [/^bigint argument with unary \+$/, 'Cannot convert a BigInt value to a number'],
  [/^BigInt division by zero$/, 'Division by zero'],
  [/^invalid repeat count$/, 'Invalid count value'],
  [/^regexp must have the 'g' flag$/, notGlobal],
  [/^regexp not supported$/, 'The first argument must not be a regular expression'],
  [/^invalid 'in' operand$/, "Cannot use 'in' operator to search in what is not an object"],
  [
    /^(?:expecting hex digit|expecting %|expecting surrogate pair|malformed UTF-8|invalid character)$/,
    malformedUri,
  ],
  [
    /^cannot convert bigint to number$/,
    'Cannot mix BigInt and other types, use explicit conversions',
  ],
];

const ENGINE_ERRORS: unknown[] = [TypeError, ReferenceError, RangeError, SyntaxError, URIError];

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
  if (error instanceof SyntaxError && frames[0]?.file === 'native' && frames[0].name === 'RegExp')
    return `Invalid regular expression: ${message}`;
  const [pattern, rewording] = REWORDINGS.find(([pattern]) => pattern.test(message)) ?? [];
  // A program may throw such words itself.
  if (!pattern || currentProgram()?.code.includes(message)) return undefined;
  if (typeof rewording === 'string') return message.replace(pattern, rewording);

  const caller = frames.find(isInGuestCode);
  const site = caller && isInProgram(caller) ? caller : undefined;
  const failure: Failure = {
    error,
    site,
    builtIn: frames[0]?.file === 'native' ? frames[0].name : undefined,
    nodes: () => (site ? nodesAt(sourceOffset(site)) : []),
  };
  return rewording!(failure, ...pattern.exec(message)!.slice(1));
}
