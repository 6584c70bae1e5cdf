// `console`. Lines past the caps are counted and never formatted. Formatting any
// value but a string, a number or the like is left to console/console.unit.ts.
import { frame_kind, log_level } from '../../src/wire/numbers.ts';
import { String, unbind } from './builtins.ts';
import { host } from './host.ts';
import { lazyUnit } from './units.ts';

export interface LogSettings {
  maxLogLines: number;
  maxLogChars: number;
  logArguments?: true;
}

const includes = unbind(String.prototype.includes);
const slice = unbind(String.prototype.slice);

let settings: LogSettings = { maxLogLines: 0, maxLogChars: 0 };
let linesLeft = 0;
let charsLeft = 0;
let indent = '';

export function configureConsole(given: LogSettings): void {
  settings = given;
  linesLeft = given.maxLogLines;
  charsLeft = given.maxLogChars;
  indent = '';
}

export function indentLogs(levels: 1 | -1): void {
  indent = levels > 0 ? `${indent}  ` : slice(indent, 2);
}

/** Undefined unless the arguments need neither an inspector nor a format string. */
function joinSimple(args: unknown[]): string | undefined {
  let text = '';
  for (let i = 0; i < args.length; i++) {
    const value = args[i];
    const isSimple =
      typeof value === 'string'
        ? i > 0 || args.length === 1 || !includes(value, '%')
        : typeof value === 'number'
          ? 1 / value !== -Infinity
          : typeof value === 'boolean' || value === null || value === undefined;
    if (!isSimple) return undefined;
    text += i ? ` ${value}` : `${value}`;
  }
  return text;
}

export function writeLog(level: log_level, args: unknown[]): void {
  if (linesLeft <= 0 || charsLeft <= 0) return host.countDroppedLog();
  const simple = joinSimple(args);
  let text = simple ?? lazyUnit('console').format(args);
  if (indent) text = indent + text.replaceAll('\n', `\n${indent}`);
  const isCut = text.length > charsLeft;
  if (isCut) {
    text = `${slice(text, 0, charsLeft - 1)}…`;
    host.countDroppedLog();
  }
  linesLeft--;
  charsLeft -= text.length;

  // The frame has room for six bytes of JSON for each character of the cap.
  let sent: unknown[] | undefined;
  if (settings.logArguments) {
    sent = isCut
      ? undefined
      : simple === undefined
        ? lazyUnit('console').asJson(args, settings.maxLogChars * 6)
        : args;
    sent ??= [text];
  }
  host.send(frame_kind.FRAME_LOG, 0, 0, level, sent, text);
  // Flushed at once, so that the line survives if the worker is killed.
  host.flush();
}

export const console: Record<string, (...args: unknown[]) => void> = {
  log: (...args) => writeLog(log_level.LOG_LEVEL_LOG, args),
  info: (...args) => writeLog(log_level.LOG_LEVEL_INFO, args),
  warn: (...args) => writeLog(log_level.LOG_LEVEL_WARN, args),
  error: (...args) => writeLog(log_level.LOG_LEVEL_ERROR, args),
  debug: (...args) => writeLog(log_level.LOG_LEVEL_DEBUG, args),
};

// prettier-ignore
for (const name of [
  'assert', 'clear', 'count', 'countReset', 'dir', 'dirxml', 'group', 'groupCollapsed', 'groupEnd',
  'table', 'time', 'timeEnd', 'timeLog', 'trace',
] as const) {
  console[name] = (...args) => (lazyUnit('console').methods[name] as (...args: unknown[]) => void)(...args);
}
