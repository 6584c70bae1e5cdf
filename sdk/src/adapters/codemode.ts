/** An `Executor` for @cloudflare/codemode, so that its tools and servers run outside Workers. */
import { describeThrown } from '../core/errors.ts';
import type { Sandbox } from '../core/sandbox.ts';
import { warningsOf } from '../core/tool-output.ts';
import type { Caps, LogEntry, RunResult } from '../core/types.ts';
import {
  Bridge,
  type Connector,
  type Provider,
  type ProviderFunctions,
} from './codemode/bridge.ts';
import { buildProgram } from './codemode/program.ts';

export type { Connector, Provider };

export interface ExecuteResult {
  result: unknown;
  error?: string;
  logs?: string[];
}

export interface HutchExecutorOptions {
  sandbox: Sandbox;
  /** In milliseconds: short for `caps.timeoutMs`. */
  timeout?: number;
  caps?: Caps;
  /** The sources of modules that the code can `import()`, by name, such as `mylib.js`. */
  modules?: Record<string, string>;
}

function formatLog({ level, text }: LogEntry): string {
  return level === 'warn' || level === 'error' ? `[${level}] ${text}` : text;
}

function toExecuteResult(run: RunResult<[unknown]>): ExecuteResult {
  const logs = [...run.logs.map(formatLog), ...warningsOf(run)];
  if (run.status === 'ok') return { result: run.value?.[0], logs };
  if (run.status === 'pending') return { result: undefined, error: 'Awaiting approval', logs };
  const timedOut = run.status === 'limit' && (run.limit === 'timeout' || run.limit === 'busy');
  const error = timedOut ? 'Execution timed out' : run.error.message || run.error.name || 'Error';
  return { result: undefined, error, logs };
}

export class HutchExecutor {
  readonly #sandbox: Sandbox;
  readonly #caps: Caps;
  readonly #modules: Record<string, string>;

  constructor({ sandbox, timeout, caps, modules }: HutchExecutorOptions) {
    this.#sandbox = sandbox;
    this.#modules = { ...modules };
    this.#caps = { ...caps, timeoutMs: timeout ?? caps?.timeoutMs };
  }

  /** Never rejects: every failure is in `error`. */
  async execute(
    code: string,
    providersOrFns: Provider[] | ProviderFunctions,
    options?: { connectors?: Connector[] },
  ): Promise<ExecuteResult> {
    try {
      const providers = Array.isArray(providersOrFns)
        ? providersOrFns
        : [{ name: 'codemode', fns: providersOrFns }];
      const connectors = options?.connectors ?? [];
      const { functions } = new Bridge(providers, connectors);
      const program = buildProgram(code, providers, connectors, this.#modules);
      const run = { code: program, functions, caps: this.#caps };
      return toExecuteResult(await this.#sandbox.run<[unknown]>(run));
    } catch (thrown) {
      return { result: undefined, error: describeThrown(thrown).message || 'Error' };
    }
  }
}
