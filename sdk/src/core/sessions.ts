/** Sessions: runs that share their top-level variables, as a notebook's cells do. */
/// <reference lib="esnext.disposable" preserve="true" />
import type { Engine } from './engine.ts';
import { HutchError } from './errors.ts';
import { checkString, orNoneIfMissing, readTenantOption } from './records.ts';
import type { Sandbox } from './sandbox.ts';
import type { RunOptions, RunResult, TenantOption } from './types.ts';

export interface SessionSummary {
  name: string;
  tenant?: string;
  /** How many runs it has had. */
  runs: number;
  /** The size of the journal from which it can be rebuilt. */
  bytes: number;
  /** In ISO 8601. */
  createdAt: string;
  updatedAt: string;
  /** Why its variables cannot be brought back, if they cannot. */
  lost?: string;
}

/** `sandbox.sessions`. */
export class Sessions {
  readonly #engine: () => Engine;

  /** `engine` throws once the sandbox is disposed. */
  constructor(engine: () => Engine) {
    this.#engine = engine;
  }

  async list(options: TenantOption = {}): Promise<SessionSummary[]> {
    const listed = await this.#engine().query({
      method: 'listSessions',
      tenant: readTenantOption(options),
    });
    return (listed as { sessions: SessionSummary[] }).sessions;
  }

  /** Drops the session's variables. False if there was no such session. */
  async end(name: string, options: TenantOption = {}): Promise<boolean> {
    const session = checkString(name, "a session's name");
    const ended = this.#engine().query({
      method: 'endSession',
      session,
      tenant: readTenantOption(options),
    });
    return (await orNoneIfMissing(ended)) !== undefined;
  }
}

/** A handle on one session, from `sandbox.session`. The session begins with its first run. */
export class Session {
  readonly name: string;
  readonly #sandbox: Sandbox;
  readonly #tenant: string | undefined;

  constructor(sandbox: Sandbox, name: string, options: TenantOption) {
    this.#sandbox = sandbox;
    this.name = checkString(name, "a session's name");
    this.#tenant = readTenantOption(options);
  }

  async run<T = unknown>(options: Omit<RunOptions, 'session' | 'tenant'>): Promise<RunResult<T>> {
    if ('session' in Object(options) || 'tenant' in Object(options)) {
      throw new HutchError(
        'InvalidRun',
        "a session's run cannot have a session or a tenant of its own",
      );
    }
    return this.#sandbox.run<T>({ ...options, session: this.name, tenant: this.#tenant });
  }

  end(): Promise<boolean> {
    return this.#sandbox.sessions.end(this.name, { tenant: this.#tenant });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.end();
  }
}
