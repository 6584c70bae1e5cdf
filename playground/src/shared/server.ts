/** The hutch server that served this page, if one did, and the token for it. */
import type { PendingCall, RunResult } from 'hutch/browser';
import { parseJson } from '../../../sdk/src/core/json.ts';
import { recall, remember } from './memory.ts';

export interface RunSummary {
  runId: string;
  status: string;
  tenant?: string;
  createdAt: string;
  updatedAt: string;
  preview: string;
}

/** Its status may also be `running` or `interrupted`. Values are as they cross the wire. */
export type StoredRun = RunResult & Omit<RunSummary, 'status' | 'preview'> & { code: string };

/** A run that is not in the store has only its summary while it runs, or if it was large. */
export type RunRecord = StoredRun | (RunSummary & { truncated: true });

export const APPROVER_ADVICE =
  'Deciding needs an approver’s token. Open the link that hutch serve printed, or choose Token.';

export interface Status {
  /** Whether this token may approve calls. */
  approve: boolean;
  pool: Record<'idle' | 'busy' | 'queued' | 'warmStarts' | 'coldStarts', number>;
  latencyMs: { p50?: number; p99?: number };
}

export const TOKEN_ADVICE = 'This server needs a valid token. Choose Token, above.';

class ServerError extends Error {
  override readonly name = 'ServerError';
  /** 0 if there was no reply. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const needsToken = (thrown: unknown): boolean =>
  thrown instanceof ServerError && thrown.status === 401;

async function explain(response: Response): Promise<string> {
  const problem = (await response.json().catch(() => ({}))) as { detail?: string };
  return `The server refused: ${problem.detail ?? `status ${response.status}`}.`;
}

/** It sends a `token` event when that changes. */
class Server extends EventTarget {
  readonly isPresent = 'server' in document.documentElement.dataset;
  /** Relative to the page, so that a proxy may put both under a path. */
  readonly url = new URL('.', location.href);
  #token = recall('token');

  get token(): string | undefined {
    return this.#token;
  }

  set token(token: string | undefined) {
    this.#token = token;
    remember('token', token);
    this.dispatchEvent(new Event('token'));
  }

  /** Rejects with a ServerError. */
  async request(method: string, path: string, body?: object): Promise<string> {
    const headers = {
      ...(this.#token && { authorization: `Bearer ${this.#token}` }),
      ...(body && { 'content-type': 'application/json' }),
    };
    const options = { method, headers, body: JSON.stringify(body), cache: 'no-store' } as const;
    const response = await fetch(new URL(path, this.url), options).catch(() => {
      throw new ServerError(0, 'The server cannot be reached.');
    });
    if (!response.ok) throw new ServerError(response.status, await explain(response));
    return response.text();
  }

  async readStatus(): Promise<Status> {
    return JSON.parse(await this.request('GET', 'v1/status'));
  }

  async listRuns(query: string): Promise<{ runs: RunSummary[]; next?: string }> {
    return JSON.parse(await this.request('GET', `v1/runs?${query}`));
  }

  async readRun(runId: string): Promise<RunRecord> {
    return parseJson(await this.request('GET', runPath(runId))) as RunRecord;
  }
}

/** A pending run may also wait for the results of its client's functions. */
export function awaitingApproval(run: RunResult | RunRecord): PendingCall[] {
  return 'pending' in run ? run.pending.filter(({ kind }) => kind === 'approval') : [];
}

/** Changes whenever a call joins or leaves those. */
export const approvalsKey = (run: RunResult | RunRecord): string =>
  awaitingApproval(run)
    .map(({ callId }) => callId)
    .join();

export const runPath = (runId: string): string => `v1/runs/${encodeURIComponent(runId)}`;

export const server = new Server();
