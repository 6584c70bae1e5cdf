// `console`. Lines past the caps are counted and never formatted. All but strings and numbers are
// left to console/console.unit.ts.
import { Level } from '../console/levels.ts';
import { String, unbind } from './builtins.ts';
import { FrameFlag, FrameKind } from './frames.ts';
import { host } from './host.ts';

export interface LogSettings {
  maxLogLines: number;
  maxLogChars: number;
  logArguments?: true;
}

type Unit = typeof import('../console/console.unit.ts');

const includes = unbind(String.prototype.includes);
const slice = unbind(String.prototype.slice);
const unit = (): Unit => loadUnit('console');

let settings: LogSettings = { maxLogLines: 0, maxLogChars: 0 };
let linesLeft = 0;
let charsLeft = 0;
let indent = '';

export function configureConsole(given: LogSettings): void {
  settings = given;
  linesLeft = given.maxLogLines;
  charsLeft = given.maxLogChars;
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

export function writeLog(level: Level, args: unknown[]): void {
  if (linesLeft <= 0 || charsLeft <= 0) return host.countDroppedLog();
  const simple = joinSimple(args);
  let text = simple ?? unit().format(args);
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
        ? unit().asJson(args, settings.maxLogChars * 6)
        : args;
    sent ??= [text];
  }
  host.send(FrameKind.Log, FrameFlag.None, 0, level, sent, text);
  // At once, so that the line survives if the worker is killed.
  host.flush();
}

export const console: Record<string, (...args: unknown[]) => void> = {
  log: (...args) => writeLog(Level.Log, args),
  info: (...args) => writeLog(Level.Info, args),
  warn: (...args) => writeLog(Level.Warn, args),
  error: (...args) => writeLog(Level.Error, args),
  debug: (...args) => writeLog(Level.Debug, args),
};

// prettier-ignore
for (const name of [
  'assert', 'clear', 'count', 'countReset', 'dir', 'dirxml', 'group', 'groupCollapsed', 'groupEnd',
  'table', 'time', 'timeEnd', 'timeLog', 'trace',
] as const) {
  console[name] = (...args) => (unit().methods[name] as (...args: unknown[]) => void)(...args);
}
