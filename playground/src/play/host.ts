/** Turns the text of the host editor into functions. That code runs in the page, unconfined. */
import { parse, tokenizer, type Options, type Token } from 'acorn';
import {
  defineFunctions,
  type FunctionMap,
  type Functions,
  type LogEntry,
  type RunError,
} from 'hutch/browser';
import { format } from 'node-inspect-extracted';
import { messageOf } from '../shared/text.ts';

type Print = (level: LogEntry['level'], text: string) => void;

export interface HostEvents {
  print: Print;
  /** A function has thrown during a call. */
  onThrow(error: HostCodeError): void;
}

type HostProgram = (scope: object) => Promise<Functions | FunctionMap | undefined>;

const SYNTAX: Options = {
  ecmaVersion: 'latest',
  sourceType: 'module',
  allowReturnOutsideFunction: true,
  locations: true,
};
const QUIET: HostEvents = { print() {}, onThrow() {} };
const LEVELS = ['log', 'info', 'warn', 'error', 'debug'] as const;

/** A page never frees a module, so the same text is loaded once. */
const programs = new Map<string, HostProgram>();

export class HostCodeError extends Error implements RunError {
  readonly line: number | undefined;

  constructor(thrown: unknown, line = lineOf(thrown)) {
    super(messageOf(thrown));
    this.name = thrown instanceof Error ? thrown.name : 'Error';
    this.line = line;
  }
}

/** From the parser's error, or else from the innermost frame of the host's code in the stack. */
function lineOf(thrown: unknown): number | undefined {
  const { loc, stack } = Object(thrown) as { loc?: { line: number }; stack?: unknown };
  return loc?.line ?? (Number(/blob:\S+:(\d+):\d+\)?$/m.exec(String(stack))?.[1]) || undefined);
}

/** The SDK names a faulty function, but its stack shows only the call that defined them all. */
function lineOfDefinition(code: string, thrown: unknown): number | undefined {
  const name = /function "(.*?)"/.exec(messageOf(thrown))?.[1];
  if (name === undefined || (thrown as Error).name !== 'InvalidFunction') return undefined;
  const tokens = [...tokenizer(code, SYNTAX)] as (Token & { value?: unknown })[];
  const isKey = (token: (typeof tokens)[number], at: number): boolean =>
    token.value === name &&
    ['{', ','].includes(tokens[at - 1]?.type.label) &&
    tokens[at + 1]?.type.label === ':';
  return tokens.findLast(isKey)?.loc?.start.line;
}

/** The browser's own syntax errors have no line. */
function checkSyntax(code: string): void {
  const misplaced = parse(code, SYNTAX).body.find(({ type }) => /^(Import|Export)/.test(type));
  if (!misplaced) return;
  const error = new SyntaxError('the host code is a function’s body: it cannot import or export');
  throw Object.assign(error, { loc: misplaced.loc?.start });
}

/** As a module from a blob, so that the page's policy need not allow `eval`. */
async function compile(code: string): Promise<HostProgram> {
  checkSyntax(code);
  const source = `export default async ({ defineFunctions, console, sleep }) => {{${code}\n}}`;
  const url = URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
  try {
    return ((await import(url)) as { default: HostProgram }).default;
  } finally {
    URL.revokeObjectURL(url);
  }
}

/** Defines the functions so that `onThrow` hears what they throw, while that still has its stack. */
function defineWatched(
  map: Functions | FunctionMap | undefined,
  { onThrow }: HostEvents,
): Functions {
  const watch = (call: object): object =>
    async function (this: unknown, ...args: unknown[]) {
      try {
        return await Reflect.apply(call as () => unknown, this, args);
      } catch (thrown) {
        onThrow(new HostCodeError(thrown));
        throw thrown;
      }
    };
  const checked = defineFunctions(map);
  if (!map || checked === map) return checked;
  const entries = Object.entries(map as FunctionMap).map(([name, given]) => [
    name,
    typeof given === 'function' ? watch(given) : { ...given, call: watch(given.call) },
  ]);
  return defineFunctions(Object.fromEntries(entries) as FunctionMap);
}

function makeScope(events: HostEvents): object {
  const printers = LEVELS.map((level) => [
    level,
    (...values: unknown[]) => events.print(level, format(...values)),
  ]);
  return {
    defineFunctions: (map: FunctionMap) => defineWatched(map, events),
    console: { ...console, ...Object.fromEntries(printers) },
    sleep: (ms: number) => new Promise((resolve) => setTimeout(resolve, ms)),
  };
}

/** Runs the code anew, so its data is fresh. Rejects with a HostCodeError. */
export async function loadFunctions(code: string, events = QUIET): Promise<Functions> {
  try {
    const program = programs.get(code) ?? (await compile(code));
    programs.set(code, program);
    const functions = await program(makeScope(events));
    if (functions === undefined && code.trim()) {
      throw new TypeError('the host code must end with `return defineFunctions({ … })`');
    }
    return defineWatched(functions, events);
  } catch (thrown) {
    throw new HostCodeError(thrown, lineOfDefinition(code, thrown));
  }
}
