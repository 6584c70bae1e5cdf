// `console`. Lines past the caps are counted and never formatted.
import { String } from './builtins.ts';
import { FrameFlag, FrameKind } from './frames.ts';
import { host } from './host.ts';

export interface LogSettings {
  maxLogLines: number;
  maxLogChars: number;
  logArguments?: true;
}

/** The numbers of `enum log_level` in src/run/result.h. */
const enum Level {
  Log,
  Info,
  Warn,
  Error,
  Debug,
}

let linesLeft = 0;
let charsLeft = 0;
let withArguments = false;

export function configureConsole(settings: LogSettings): void {
  linesLeft = settings.maxLogLines;
  charsLeft = settings.maxLogChars;
  withArguments = settings.logArguments === true;
}

function format(args: unknown[]): string {
  return args
    .map((value) => (typeof value === 'object' ? JSON.stringify(value) : String(value)))
    .join(' ');
}

function write(level: Level, args: unknown[]): void {
  if (linesLeft <= 0 || charsLeft <= 0) return host.countDroppedLog();
  let text = format(args);
  if (text.length > charsLeft) {
    text = `${text.slice(0, charsLeft - 1)}…`;
    host.countDroppedLog();
  }
  linesLeft--;
  charsLeft -= text.length;
  host.send(FrameKind.Log, FrameFlag.None, 0, level, withArguments ? args : undefined, text);
  // At once, so that the line survives if the worker is killed.
  host.flush();
}

export const console = {
  log: (...args: unknown[]): void => write(Level.Log, args),
  info: (...args: unknown[]): void => write(Level.Info, args),
  warn: (...args: unknown[]): void => write(Level.Warn, args),
  error: (...args: unknown[]): void => write(Level.Error, args),
  debug: (...args: unknown[]): void => write(Level.Debug, args),
};
