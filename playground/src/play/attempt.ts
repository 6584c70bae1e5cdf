/** One press of Run: the program, each wait for a person, and the outcome. */
import type { Caps, Decisions, RunResult, SharedRunOptions } from 'hutch/browser';
import { pack } from '../../../sdk/src/core/values.ts';
import { approvalList } from '../shared/approvals.ts';
import { alertNotice, setNotice } from '../shared/dom.ts';
import { guestLine, pane } from '../shared/report.ts';
import { APPROVER_ADVICE, approvalsKey, hasStatus, server } from '../shared/server.ts';
import { messageOf } from '../shared/text.ts';
import { loadFunctions, type HostCodeError } from './host.ts';
import type { Output } from './output.ts';
import { sandboxAt, type Place } from './places.ts';
import { UnknownOutcome, cancelInBrowser, cancelOnServer } from './stop.ts';

export interface Request {
  code: string;
  hostCode: string;
  caps: Caps;
  place: Place;
}

type PendingResult = Extract<RunResult, { status: 'pending' }>;

const POLL_MS = 1000;
const WAITING_TITLE = 'Nothing is sent until you decide';
const OUT_OF_TOUCH_TITLE = 'These calls waited when the server last answered';

export class Attempt {
  /** Whether its run waits for a decision. */
  isWaiting = false;
  /** What the host's functions have thrown, in order. */
  readonly hostErrors: HostCodeError[] = [];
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

  /** Rejects if the host's code fails, if the run cannot begin, or with an UnknownOutcome. */
  async run(): Promise<RunResult> {
    const { code, hostCode, caps, place } = this.#request;
    const output = this.#output;
    const loading = loadFunctions(hostCode, {
      print: (level, text) => output.addLine({ from: 'host', level, text }),
      onThrow: (error) => this.hostErrors.push(error),
    });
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
    let result = await sandbox.run({ code, input, caps, ...options }).catch(async (thrown) => {
      // If the token is the cause, this fails with advice.
      if (place === 'server') await server.readStatus();
      throw thrown;
    });
    while (result.status === 'pending' && !this.#controller.signal.aborted)
      result = await this.#resume(result, options);
    if (place === 'server') return needsServersWord(result) ? cancelOnServer(result) : result;
    return result.status === 'pending' ? cancelInBrowser(result.runId) : result;
  }

  #unlessStopped<T>(work: Promise<T>): Promise<T> {
    const { signal } = this.#controller;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      signal.addEventListener('abort', () => reject(signal.reason));
      work.then(resolve, reject);
    });
  }

  /** A decision that is refused can be made again. After Stop, this gives `waiting` back. */
  async #resume(waiting: PendingResult, options: SharedRunOptions): Promise<RunResult> {
    for (let refusal: string | undefined; ;) {
      const decisions = await this.#awaitDecisions(waiting, refusal);
      if (!decisions) return waiting;
      this.#output.showRunning();
      try {
        // The token may have changed meanwhile.
        const sandbox = await sandboxAt(this.#request.place);
        return await sandbox.resume(waiting.runId, { ...decisions, ...options });
      } catch (thrown) {
        refusal = await this.#explain(thrown, decisions);
      }
    }
  }

  async #explain(thrown: unknown, { approve, reject }: Decisions): Promise<string> {
    if (this.#request.place !== 'server') return messageOf(thrown);
    return server
      .readStatus()
      .then(
        (status) => ((approve || reject) && !status.approve ? APPROVER_ADVICE : messageOf(thrown)),
        messageOf,
      );
  }

  /** Gives no decisions if they were made elsewhere, and undefined if the run was stopped. */
  async #awaitDecisions(waiting: PendingResult, refusal?: string): Promise<Decisions | undefined> {
    if (this.#controller.signal.aborted) return undefined;
    let timer: ReturnType<typeof setInterval> | undefined;
    const decided = new Promise<Decisions>((decide, fail) => {
      const calls = waiting.pending.map((call) => ({ ...call, input: pack(call.input, {}).value }));
      const isOnServer = this.#request.place === 'server';
      const notice = alertNotice();
      const shown = pane(WAITING_TITLE, notice, approvalList(calls, isOnServer, decide));
      setNotice(notice, refusal);
      this.#output.showResult(waiting, shown);
      if (!isOnServer) return;

      // Someone may decide on the Runs page, or with `hutch approve`.
      const showProblem = (problem?: string): void => {
        shown.firstElementChild!.textContent = shown.ariaLabel = problem
          ? OUT_OF_TOUCH_TITLE
          : WAITING_TITLE;
        setNotice(notice, problem ?? refusal);
      };
      timer = setInterval(async () => {
        try {
          const now = await server.readRun(waiting.runId);
          if (approvalsKey(now) === approvalsKey(waiting)) showProblem();
          else decide({});
        } catch (thrown) {
          if (hasStatus(thrown, 404)) fail(new UnknownOutcome(thrown));
          else showProblem(messageOf(thrown));
        }
      }, POLL_MS);
    });
    this.isWaiting = true;
    try {
      return await this.#unlessStopped(decided);
    } catch (thrown) {
      if (thrown instanceof UnknownOutcome) throw thrown;
      return undefined;
    } finally {
      this.isWaiting = false;
      clearInterval(timer);
    }
  }
}

/** The SDK ends a run by itself when it is stopped, runs out of time or loses the server. */
function needsServersWord(result: RunResult): boolean {
  if (result.status === 'limit') return result.limit === 'crash' || result.limit === 'timeout';
  return result.status === 'aborted' || result.status === 'pending';
}
