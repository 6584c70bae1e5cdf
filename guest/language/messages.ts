// The engine's messages that name no culprit, with the one that the program's source shows.
import type { AnyNode } from 'acorn';
import { currentProgram, moduleContent, namespaceNames } from '../core/core.unit.ts';
import { adviseOnShell } from './shell.ts';
import { nodesAt, spell } from './sites.ts';
import { isInGuestCode, isInProgram, sourceOffset, type StackFrame } from './stack.ts';
import { explainUndefined } from './suggest.ts';

interface Failure {
  error: Error;
  /** The built-in that threw, if one did. */
  builtIn: string | undefined;
  /** The program's own frame, unless the failure was in a module that it imports. */
  site: StackFrame | undefined;
  /** The nodes around the place in the program, the innermost first. This loads the parser. */
  nodes(): AnyNode[];
}

type Rewording = (failure: Failure, ...groups: string[]) => string | undefined;

function notAFunction({ builtIn, nodes }: Failure): string | undefined {
  const node = nodes().find(({ type }) => /^(?:Call|New|TaggedTemplate)Expression$/.test(type));
  if (node?.type === 'TaggedTemplateExpression') return `${spell(node.tag)} is not a function`;
  if (node?.type !== 'CallExpression' && node?.type !== 'NewExpression') return undefined;
  const callee = spell(node.callee);
  if (builtIn) return `An argument of ${callee} is not a function`;
  return `${callee} is not a ${node.type === 'NewExpression' ? 'constructor' : 'function'}`;
}

/** The value that a pattern, a spread or a loop takes apart, if the program has a name for it. */
function unpackedValue(nodes: AnyNode[]): string | undefined {
  for (let i = 1; i < nodes.length && nodes[i - 1].start === nodes[0].start; i++) {
    const [node, parent] = [nodes[i - 1], nodes[i]];
    if (parent.type === 'VariableDeclarator' && parent.id === node && parent.init)
      return spell(parent.init);
    if (parent.type === 'SpreadElement') return spell(node);
    if (parent.type === 'ForOfStatement' && parent.right === node) return spell(node);
  }
  return undefined;
}

function notIterable({ builtIn, nodes }: Failure): string {
  if (builtIn) return `The argument of ${builtIn} is not iterable`;
  return `${unpackedValue(nodes()) ?? 'The value'} is not iterable`;
}

function notAnObject({ builtIn, nodes }: Failure): string | undefined {
  if (builtIn) return undefined;
  const name = unpackedValue(nodes());
  return `Cannot destructure ${name ? `'${name}'` : 'a value'} as it is undefined or null`;
}

function notDefined({ error, site, nodes }: Failure, name: string): string {
  const advice = site && adviseOnShell(currentProgram()!.code, site.line);
  if (advice) return `${error.message}. ${advice}`;
  const [node, user] = nodes();
  return explainUndefined(error, name, user?.type === 'CallExpression' && user.callee === node);
}

function notInitialized({ error }: Failure, name: string): string | undefined {
  if (name === 'this')
    return "Must call super constructor in derived class before accessing 'this'";
  if (!namespaceNames().includes(name)) return undefined;
  return `${error.message}. The variable hides the namespace of that name: call sdk.${name} instead.`;
}

function noSuchExport(_: Failure, name: string, module: string): string {
  const content = moduleContent(module);
  const message = `The requested module '${module}' does not provide an export named '${name}'`;
  if (typeof content !== 'object') return message;
  return `${message}. It exports: ${Object.keys(content).join(', ')}`;
}

const REWORDINGS: [RegExp, Rewording][] = [
  [/^not a (?:function|constructor)$/, notAFunction],
  [/^value is not iterable$|\(reading 'Symbol.iterator'\)$/, notIterable],
  [/^Cannot convert undefined or null to object$/, notAnObject],
  [/^(\S+) is not defined$/, notDefined],
  [/^Cannot access '(.*)' before initialization$/, notInitialized],
  [/^Could not find export '(.*)' in module '(.*)'$/, noSuchExport],
];

function inJson(message: string, { line, column }: StackFrame): string | undefined {
  if (message.includes('JSON')) return undefined;
  const fault = message.replace(/^unexpected token:/, 'Unexpected token');
  return `${fault}: the text is not valid JSON (line ${line} column ${column})`;
}

/** Undefined if the message is not the engine's, or is good as it is. */
export function reword(error: Error, frames: StackFrame[]): string | undefined {
  const { message } = error;
  if (typeof message !== 'string') return undefined;
  const builtIn = frames[0]?.file === 'native' ? frames[0].name : undefined;
  if (frames[0]?.file === '<input>' && frames[1]?.name === 'parse')
    return inJson(message, frames[0]);
  if (builtIn === 'RegExp' && error instanceof SyntaxError)
    return message.replace(/^(?:Invalid regular expression: )?/, 'Invalid regular expression: ');
  const [pattern, rewording] = REWORDINGS.find(([pattern]) => pattern.test(message)) ?? [];
  // A program may throw such words itself.
  if (!pattern || currentProgram()?.code.includes(message)) return undefined;

  const caller = frames.find(isInGuestCode);
  const site = caller && isInProgram(caller) ? caller : undefined;
  const nodes = (): AnyNode[] => (site ? nodesAt(sourceOffset(site)) : []);
  return rewording!({ error, builtIn, site, nodes }, ...pattern.exec(message)!.slice(1));
}
