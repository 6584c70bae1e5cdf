// What the console does with objects and format strings, and its rarer methods.
import { log_level } from '../../src/wire/numbers.ts';
import { errors, host, indentLogs, writeLog } from '../core/core.unit.ts';
import { printSmall } from './small.ts';
import { drawTable } from './table.ts';

const inspector = (): typeof import('./inspect.unit.ts') => loadUnit('inspect');

export const show = (value: unknown): string => printSmall(value) ?? inspector().inspect(value);

export function format(args: unknown[]): string {
  if (typeof args[0] === 'string' && args[0].includes('%')) return inspector().format(...args);
  return args.map((value) => (typeof value === 'string' ? value : show(value))).join(' ');
}

const withoutBigInt = (item: unknown): unknown => (typeof item === 'bigint' ? `${item}` : item);

/** Whether the value holds an iterator, which copying it as JSON would exhaust. */
function holdsIterator(value: unknown): boolean {
  let found = false;
  JSON.stringify(value, (_, item) => {
    found ||= typeof item?.next === 'function';
    return item instanceof Map || item instanceof Set ? [...item] : withoutBigInt(item);
  });
  return found;
}

function asData(value: unknown): unknown {
  try {
    const isCopied = host.isPlain(value) || (typeof value !== 'function' && !holdsIterator(value));
    return isCopied ? (host.throughJson([value]) as unknown[])[0] : show(value);
  } catch {
    return show(value);
  }
}

/** Copies of the arguments that can be sent, or undefined if they might pass `maxBytes`. */
export function asJson(args: unknown[], maxBytes: number): unknown[] | undefined {
  const copies = args.map(asData);
  const text = JSON.stringify(copies, (_, item) => withoutBigInt(item));
  return text.length * 3 <= maxBytes ? copies : undefined;
}

function showCell(value: unknown): string {
  if (Object(value) !== value) return show(value);
  const isLarge = !Array.isArray(value) && Object.keys(value as object).length > 2;
  const options = { depth: isLarge ? -1 : 0, maxArrayLength: 3, breakLength: Infinity };
  return inspector().inspect(value, options);
}

const counts = new Map<string, number>();
const starts = new Map<string, number>();

function logElapsed(label: string, extra: unknown[]): void {
  const start = starts.get(label);
  if (start === undefined) return writeLog(log_level.LOG_LEVEL_WARN, [`No such label '${label}'`]);
  const ms = host.now() - start;
  const elapsed = ms >= 1000 ? `${(ms / 1000).toFixed(3)}s` : `${Number(ms.toFixed(3))}ms`;
  writeLog(log_level.LOG_LEVEL_LOG, [
    `${label}: ${elapsed}` + (extra.length ? ` ${format(extra)}` : ''),
  ]);
}

function group(...label: unknown[]): void {
  if (label.length) writeLog(log_level.LOG_LEVEL_LOG, label);
  indentLogs(1);
}

export const methods = {
  assert(condition: unknown, ...args: unknown[]): void {
    if (condition) return;
    const label =
      typeof args[0] === 'string' ? `Assertion failed: ${args.shift()}` : 'Assertion failed';
    writeLog(log_level.LOG_LEVEL_WARN, [label, ...args]);
  },
  clear(): void {},
  count(label: unknown = 'default'): void {
    const count = (counts.get(`${label}`) ?? 0) + 1;
    counts.set(`${label}`, count);
    writeLog(log_level.LOG_LEVEL_LOG, [`${label}: ${count}`]);
  },
  countReset: (label: unknown = 'default'): void => void counts.delete(`${label}`),
  dir(value: unknown, options?: object): void {
    writeLog(log_level.LOG_LEVEL_LOG, [inspector().inspect(value, { ...options, colors: false })]);
  },
  dirxml: (...args: unknown[]): void => writeLog(log_level.LOG_LEVEL_LOG, args),
  group,
  groupCollapsed: group,
  groupEnd: (): void => indentLogs(-1),
  table(data: unknown, columns?: string[]): void {
    const isTable = typeof data === 'object' && data !== null;
    writeLog(log_level.LOG_LEVEL_LOG, [isTable ? drawTable(data, columns, showCell) : data]);
  },
  time: (label: unknown = 'default'): void => void starts.set(`${label}`, host.now()),
  timeEnd(label: unknown = 'default'): void {
    logElapsed(`${label}`, []);
    starts.delete(`${label}`);
  },
  timeLog: (label: unknown = 'default', ...args: unknown[]): void => logElapsed(`${label}`, args),
  trace(...args: unknown[]): void {
    const trace = Object.assign(new Error(format(args)), { name: 'Trace' });
    errors().explain(trace);
    writeLog(log_level.LOG_LEVEL_ERROR, [trace.stack]);
  },
};
