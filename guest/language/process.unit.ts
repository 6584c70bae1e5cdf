// As much of Node's `process` as scripts use in passing. It reveals nothing about the host.
import { log_level } from '../../src/wire/numbers.ts';
import { exitRun, host, language, writeLog } from '../core/core.unit.ts';
import { PACKAGES_ROOT } from '../packages/archive.ts';
import { isInGuestCode, parseStack } from './stack.ts';

function output(level: log_level): object {
  return {
    isTTY: false,
    write(chunk: string | Uint8Array): boolean {
      const text = typeof chunk === 'string' ? chunk : host.decodeText(chunk);
      writeLog(level, ['%s', text.endsWith('\n') ? text.slice(0, -1) : text]);
      return true;
    },
  };
}

const nanoseconds = (): number => Math.round(host.now() * 1e6);

function hrtime([seconds, nanos] = [0, 0]): [number, number] {
  const elapsed = nanoseconds() - seconds * 1e9 - nanos;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}
hrtime.bigint = (): bigint => BigInt(nanoseconds());

/** No signal, warning or uncaught error ever reaches a program, so their listeners are not kept. */
function listen(event: string): object {
  if (event !== 'exit' && event !== 'beforeExit') return process;
  // A package uses these events to tidy up, but a program would lose work that it put there.
  const caller = parseStack(language.framesOf(new Error())).find(isInGuestCode);
  if (caller?.file.startsWith(PACKAGES_ROOT)) return process;
  throw new TypeError(`The ${event} event is not supported: use try and finally`);
}

export const process: object = {
  on: listen,
  once: listen,
  addListener: listen,
  off: (): object => process,
  removeListener: (): object => process,
  emit: (): boolean => false,
  env: {},
  argv: ['hutch', 'program'],
  platform: 'linux',
  versions: {},
  pid: 1,
  umask: (): number => 0o22,
  stdout: output(log_level.LOG_LEVEL_LOG),
  stderr: output(log_level.LOG_LEVEL_ERROR),
  hrtime,
  uptime: (): number => host.now() / 1000,
  cwd: (): string => '/workspace',
  nextTick(callback: (...args: unknown[]) => void, ...args: unknown[]): void {
    host.enqueueJob(() => callback(...args));
  },
  emitWarning: (warning: unknown): void => writeLog(log_level.LOG_LEVEL_WARN, [warning]),
  exit(code = 0): never {
    return exitRun(code ? new Error(`The program called process.exit(${code})`) : undefined);
  },
};
