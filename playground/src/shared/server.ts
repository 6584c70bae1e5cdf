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
export type StoredRun = RunResult &
  Omit<RunSummary, 'status' | 'preview'> & {
    code: string;
    /** The run lacks nothing but a resume, and this server can continue it. */
    resumable?: true;
  };

/** A run that is not in the store has only its summary while it runs, or if it was large. */
export type RunRecord = StoredRun | (RunSummary & { truncated: true });

/** A server of the config, whose tools programs can call. */
export interface ToolServer {
  name: string;
  /** As a program spells it. */
  namespace: string;
  state: 'starting' | 'up' | 'down';
  problem?: string;
  target?: string;
  tools: number;
  signIn?: 'none' | 'needed' | 'done';
  isSigningIn?: true;
  signInProblem?: string;
}

export const APPROVER_ADVICE =
  'That needs an approver’s token. Open the link that hutch serve printed, or choose Token.';

export interface Status {
  /** Whether this token may approve calls. */
  approve: boolean;
  pool: Record<'idle' | 'busy' | 'queued' | 'warmStarts' | 'coldStarts', number>;
  latencyMs: { p50?: number; p99?: number };
}

const TOKEN_ADVICE = 'This server needs a valid token. Choose Token, above.';
const EXPIRED_ADVICE =
  'This tab’s link has expired. hutch serve prints a new link each time it starts: open that one.';
const UNREACHABLE = 'The server cannot be reached.';

class ServerError extends Error {
  override readonly name = 'ServerError';
  /** 0 if there was no reply. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const hasStatus = (thrown: unknown, status: number): boolean =>
  thrown instanceof ServerError && thrown.status === status;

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
  #isTokenFromLink = recall('tokenSource') === 'link';

  get token(): string | undefined {
    return this.#token;
  }

  useToken(token: string | undefined, source: 'link' | 'dialog'): void {
    this.#token = token;
    this.#isTokenFromLink = source === 'link';
    remember('tokenSource', source);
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
      throw new ServerError(0, UNREACHABLE);
    });
    if (response.status === 401) throw new ServerError(401, this.#adviseOnToken(method));
    if (!response.ok) throw new ServerError(response.status, await explain(response));
    return response.text();
  }

  /** Without any token, a server that has none configured lets its own user do all but approve. */
  #adviseOnToken(method: string): string {
    if (this.#token) return this.#isTokenFromLink ? EXPIRED_ADVICE : TOKEN_ADVICE;
    return method === 'GET' ? TOKEN_ADVICE : APPROVER_ADVICE;
  }

  async read<Reply>(path: string): Promise<Reply> {
    return JSON.parse(await this.request('GET', path));
  }

  readStatus(): Promise<Status> {
    return this.read('v1/status');
  }

  listRuns(query: string): Promise<{ runs: RunSummary[]; next?: string }> {
    return this.read(`v1/runs?${query}`);
  }

  async listServers(): Promise<ToolServer[]> {
    return (await this.read<{ servers: ToolServer[] }>('v1/servers')).servers;
  }

  async cancelRun(runId: string): Promise<RunRecord> {
    return parseJson(await this.request('DELETE', runPath(runId))) as RunRecord;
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

export const hasEnded = (run: { status: string }): boolean =>
  !['pending', 'running', 'interrupted'].includes(run.status);

export const runPath = (runId: string): string => `v1/runs/${encodeURIComponent(runId)}`;

export const server = new Server();
