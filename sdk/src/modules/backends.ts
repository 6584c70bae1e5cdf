/** A JavaScript program or a shell command, run to the same kind of result. */
import { toToolOutput, warningsOf } from '../core/tool-output.ts';
import type { Sandbox } from '../core/sandbox.ts';
import type { LogEntry, RunOptions, RunResult } from '../core/types.ts';
import type { BackendKind, CommandResult, ExecOptions, ExecResult } from './types.ts';

/** What every run of a backend is given. */
export type RunSettings = Pick<RunOptions, 'functions' | 'caps' | 'approval' | 'onLog' | 'onCall'>;

const EXIT_CANCELLED = 130;
const CALL_MODULE = 'return (await import(input.module))[input.name](...input.args)';

export function runModuleFunction<T>(
  sandbox: Sandbox,
  input: { module: string; name: string; args: unknown[] },
  options?: Partial<RunOptions>,
): Promise<RunResult<T>> {
  return sandbox.run<T>({ ...options, code: CALL_MODULE, input });
}

function toFailure(run: RunResult, stdout = '', stderr = ''): ExecResult {
  if (run.status === 'aborted')
    return { status: 'cancelled', exitCode: EXIT_CANCELLED, stdout, stderr };
  return { status: 'failed', exitCode: 1, stdout, stderr: `${stderr}${toToolOutput(run).error}\n` };
}

function streamOf(logs: LogEntry[], isError: boolean): string {
  const lines = logs.filter(({ level }) => (level === 'warn' || level === 'error') === isError);
  return lines.map(({ text }) => `${text}\n`).join('');
}

async function runJavaScript(
  sandbox: Sandbox,
  code: string,
  { cwd, env = {}, stdin, input, timeoutMs, signal }: ExecOptions,
  settings: RunSettings,
): Promise<ExecResult> {
  if (!/^(|\.|\/workspace\/?)$/.test(cwd ?? '') || Object.keys(env).length || stdin) {
    throw new TypeError('cwd, env and stdin are for a shell: give a JavaScript program input');
  }
  const caps = timeoutMs === undefined ? settings.caps : { ...settings.caps, timeoutMs };
  const run = await sandbox.run({ ...settings, code, input, caps, signal, clone: false });
  const stdout = streamOf(run.logs, false);
  const stderr =
    streamOf(run.logs, true) +
    warningsOf(run)
      .map((line) => `${line}\n`)
      .join('');
  if (run.status !== 'ok') return toFailure(run, stdout, stderr);
  // JSON has no BigInt, and the result is bound for a model.
  const asText = (_: string, item: unknown): unknown =>
    typeof item === 'bigint' ? String(item) : item;
  const value: unknown = JSON.parse(JSON.stringify(run.value ?? null, asText));
  return { status: 'completed', exitCode: 0, stdout, stderr, value };
}

async function runShell(
  sandbox: Sandbox,
  command: string,
  { input, signal, ...options }: ExecOptions,
  settings: RunSettings,
): Promise<ExecResult> {
  if (input !== undefined) throw new TypeError('a shell command takes no input');
  const run = await runModuleFunction<
    CommandResult & Pick<ExecResult, 'truncated'> & { killed?: string }
  >(
    sandbox,
    { module: 'ws:container', name: 'exec', args: [command, options] },
    { ...settings, signal },
  );
  if (run.status !== 'ok') return toFailure(run);
  const { exitCode, stdout, truncated, killed } = run.value;
  const stderr = run.value.stderr + (killed ? `[killed at the limit: ${killed}]\n` : '');
  const status = exitCode === 0 ? 'completed' : 'failed';
  return { status, exitCode, stdout, stderr, ...(truncated && { truncated }) };
}

export const backends = { javascript: runJavaScript, shell: runShell } satisfies Record<
  BackendKind,
  unknown
>;
