/** Turns the text of the host editor into functions. That code runs in the page, unconfined. */
import { parse } from 'acorn';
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
type HostProgram = (scope: object) => Promise<Functions | FunctionMap | undefined>;

const LEVELS = ['log', 'info', 'warn', 'error', 'debug'] as const;

/** A page never frees a module, so the same text is loaded once. */
const programs = new Map<string, HostProgram>();

export class HostCodeError extends Error implements RunError {
  readonly line: number | undefined;

  constructor(thrown: unknown) {
    super(messageOf(thrown));
    this.name = thrown instanceof Error ? thrown.name : 'Error';
    const { loc, stack } = Object(thrown) as { loc?: { line: number }; stack?: unknown };
    this.line = loc?.line ?? (Number(/blob:\S+:(\d+):\d+/.exec(String(stack))?.[1]) || undefined);
  }
}

/** As a module from a blob, so that the page's policy need not allow `eval`. */
async function compile(code: string): Promise<HostProgram> {
  // The engine's own syntax errors have no line.
  parse(code, { ecmaVersion: 'latest', sourceType: 'module', allowReturnOutsideFunction: true });
  const source = `export default async ({ defineFunctions, console, sleep }) => {{${code}\n}}`;
  const url = URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
  try {
    return ((await import(url)) as { default: HostProgram }).default;
  } finally {
    URL.revokeObjectURL(url);
  }
}

function makeScope(print: Print): object {
  const printers = LEVELS.map((level) => [
    level,
    (...values: unknown[]) => print(level, format(...values)),
  ]);
  return {
    defineFunctions,
    console: { ...console, ...Object.fromEntries(printers) },
    sleep: (ms: number) => new Promise((resolve) => setTimeout(resolve, ms)),
  };
}

/** Runs the code anew, so its data is fresh. Rejects with a HostCodeError. */
export async function loadFunctions(code: string, print: Print = () => {}): Promise<Functions> {
  try {
    const program = programs.get(code) ?? (await compile(code));
    programs.set(code, program);
    const functions = await program(makeScope(print));
    if (functions === undefined && code.trim()) {
      throw new TypeError('the host code must end with `return defineFunctions({ … })`');
    }
    return defineFunctions(functions);
  } catch (thrown) {
    throw new HostCodeError(thrown);
  }
}
