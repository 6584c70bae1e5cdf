/** One press of Run: the program, each wait for a person, and the outcome. */
import type { Caps, Decisions, RunResult, SharedRunOptions } from 'hutch/browser';
import { pack } from '../../../sdk/src/core/values.ts';
import { approvalList } from '../shared/approvals.ts';
import { element } from '../shared/dom.ts';
import { guestLine, pane } from '../shared/report.ts';
import { APPROVER_ADVICE, approvalsKey, runPath, server } from '../shared/server.ts';
import { messageOf } from '../shared/text.ts';
import { loadFunctions } from './host.ts';
import type { Output } from './output.ts';
import { sandboxAt, type Place } from './places.ts';

export interface Request {
  code: string;
  hostCode: string;
  caps: Caps;
  place: Place;
}

type PendingResult = Extract<RunResult, { status: 'pending' }>;

const POLL_MS = 1000;
const STOPPED = { name: 'AbortError', message: 'the run was stopped while it waited' };

export class Attempt {
  readonly #request: Request;
  readonly #output: Output;
  readonly #controller = new AbortController();

  constructor(request: Request, output: Output) {
    this.#request = request;
    this.#output = output;
  }

  stop(): void {
    this.#controller.abort();
  }

  /** Rejects if the host's code fails, or if the run cannot begin. */
  async run(): Promise<RunResult> {
    const { code, hostCode, caps, place } = this.#request;
    const output = this.#output;
    const loading = loadFunctions(hostCode, (level, text) =>
      output.addLine({ from: 'host', level, text }),
    );
    const [functions, sandbox] = await this.#unlessStopped(
      Promise.all([loading, sandboxAt(place)]),
    );
    const options: SharedRunOptions = {
      functions,
      approval: { mode: 'later' },
      signal: this.#controller.signal,
      onLog: (entry) => output.addLine(guestLine(entry)),
      onCall: (call) => output.addCall(call),
    };
    const input = { page: location.href.split('#')[0] };
    let result = await sandbox.run({ code, input, caps, ...options });
    while (result.status === 'pending') result = await this.#resume(result, options);
    return result;
  }

  #unlessStopped<T>(work: Promise<T>): Promise<T> {
    const { signal } = this.#controller;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      signal.addEventListener('abort', () => reject(signal.reason));
      work.then(resolve, reject);
    });
  }

  /** A decision that is refused, as one without an approver's token is, can be made again. */
  async #resume(waiting: PendingResult, options: SharedRunOptions): Promise<RunResult> {
    for (let refusal: string | undefined; ;) {
      const decisions = await this.#awaitDecisions(waiting, refusal);
      if (!decisions) return this.#abandon(waiting);
      this.#output.showRunning();
      try {
        // The token may have changed meanwhile.
        const sandbox = await sandboxAt(this.#request.place);
        return await sandbox.resume(waiting.runId, { ...decisions, ...options });
      } catch (thrown) {
        refusal = (await this.#lacksRight()) ? APPROVER_ADVICE : messageOf(thrown);
      }
    }
  }

  async #lacksRight(): Promise<boolean> {
    if (this.#request.place !== 'server') return false;
    return server.readStatus().then(
      ({ approve }) => !approve,
      () => false,
    );
  }

  /** Gives no decisions if they were made elsewhere, and undefined if the run was stopped. */
  async #awaitDecisions(waiting: PendingResult, refusal?: string): Promise<Decisions | undefined> {
    if (this.#controller.signal.aborted) return undefined;
    let timer: ReturnType<typeof setInterval> | undefined;
    const decided = new Promise<Decisions>((decide) => {
      const calls = waiting.pending.map((call) => ({ ...call, input: pack(call.input, {}).value }));
      const notice =
        refusal !== undefined && Object.assign(element('p.notice', refusal), { role: 'alert' });
      const isOnServer = this.#request.place === 'server';
      this.#output.showResult(
        waiting,
        pane('Nothing is sent until you decide', notice, approvalList(calls, isOnServer, decide)),
      );
      if (!isOnServer) return;
      timer = setInterval(async () => (await hasMovedOn(waiting)) && decide({}), POLL_MS);
    });
    const decisions = await this.#unlessStopped(decided).catch(() => undefined);
    clearInterval(timer);
    return decisions;
  }

  async #abandon(waiting: PendingResult): Promise<RunResult> {
    if (this.#request.place === 'server') {
      await server.request('DELETE', runPath(waiting.runId));
    } else {
      // A waiting run holds its Worker, and only one that has a caller can be aborted.
      const controller = new AbortController();
      const sandbox = await sandboxAt('browser');
      const ended = sandbox.resume(waiting.runId, { signal: controller.signal });
      controller.abort();
      await ended;
    }
    return { ...waiting, status: 'aborted', error: STOPPED };
  }
}

/** Whether someone has decided on the Runs page, or with `hutch approve`. */
async function hasMovedOn(waiting: PendingResult): Promise<boolean> {
  const now = await server.readRun(waiting.runId).catch(() => waiting);
  return approvalsKey(now) !== approvalsKey(waiting);
}
