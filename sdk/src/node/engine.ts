/** The engine for Node: the hutch program as a child, started again whenever it has died. */
import { Buffer } from 'node:buffer';
import type { CloneHooks } from '../../../guest/values/clone.ts';
import type { Engine, EngineRun, Query, RunHost, RunRequest } from '../core/engine.ts';
import type { Functions } from '../core/functions.ts';
import type * as types from '../core/loader.ts';
import { Client } from './client.ts';
import type { Launch } from './options.ts';
import { WorkerLoader } from './workers.ts';

export class ChildEngine implements Engine {
  readonly hooks: CloneHooks = {
    toBase64: (bytes) =>
      Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64'),
    fromBase64: (text) => Buffer.from(text, 'base64'),
  };
  readonly loader = new WorkerLoader(
    () => (this.#isDisposed ? this.#client : this.#liveClient()).workers.session,
  ) as types.WorkerLoader;
  readonly #launch: Launch;
  readonly #onDispose: (() => Promise<void>) | undefined;
  #client: Client;
  #isDisposed = false;

  static async start(launch: Launch, onDispose?: () => Promise<void>): Promise<ChildEngine> {
    const engine = new ChildEngine(launch, onDispose);
    await engine.#client.ready;
    return engine;
  }

  private constructor(launch: Launch, onDispose?: () => Promise<void>) {
    this.#onDispose = onDispose;
    this.#launch = launch;
    this.#client = new Client(launch);
  }

  run(request: RunRequest, host: RunHost): EngineRun {
    return this.#liveClient().run(request, host);
  }

  describe(functions: Functions, tenant: string | undefined): string {
    const client = this.#liveClient();
    try {
      return client.describe(functions, tenant);
    } catch (error) {
      if (client.isUsable) throw error;
      // The child had died, and the event loop had not yet reported that.
      return this.#liveClient().describe(functions, tenant);
    }
  }

  query(query: Query): Promise<unknown> {
    return this.#liveClient().query(query);
  }

  async dispose(): Promise<void> {
    this.#isDisposed = true;
    await this.#client.close();
    await this.#onDispose?.();
  }

  #liveClient(): Client {
    if (!this.#client.isUsable) {
      this.#client = new Client(this.#launch, this.#client);
      // The request that follows reports the failure.
      this.#client.ready.catch(() => {});
    }
    return this.#client;
  }
}
