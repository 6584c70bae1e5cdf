/** One run, as the page sees it. Every cap is kept here, whatever its Worker does or says. */
import { function_flag, pending_work } from '../../../src/wire/numbers.ts';
import {
  guestNamesOf,
  namespacesOf,
  type NamedFunction,
  type Namespace,
} from '../core/declarations/names.ts';
import type {
  ApprovalMode,
  EngineRun,
  ResumeRequest,
  RunHost,
  StartRequest,
  Wire,
} from '../core/engine.ts';
import type { FunctionSpec } from '../core/functions.ts';
import { randomHex } from '../core/json.ts';
import { ABORTED, exceeded, limited, type Failure } from '../core/outcomes.ts';
import type { RunStatus } from '../core/records.ts';
import { isLarger } from '../core/text.ts';
import type { Caps, Limit, RunOutcome, RunResult } from '../core/types.ts';
import { Broker, type BrokerOwner } from './broker.ts';
import { toPending, toRecord } from './call.ts';
import { checkDecisions } from './decisions.ts';
import type { FramedWorker } from './frame.ts';
import type { GrantTable } from './grants.ts';
import { fieldsOf, toJson, valueOf } from './json.ts';
import { Logs } from './logs.ts';
import type { FromWorker, Json, ListedNamespace, Start, ToWorker } from './messages.ts';
import { crashed, thrown } from './outcomes.ts';
import type { Lease, Pool } from './pool.ts';
import { Watchdog } from './watchdog.ts';

type Ending = Failure | { status: 'ok'; value: Json };

interface AfterReturn {
  work: pending_work;
  callsAtReturn: number;
  /** When the Worker was told to drop that work. */
  finishedAt?: number;
}

interface RunSetup {
  caps: Required<Caps>;
  pool: Pool;
  grants: GrantTable;
  retried: Run | undefined;
  onEnd(run: Run): void;
}

/** How long open calls may all go unanswered once the program has returned or failed. */
const QUIET_MS = 2000;
/** The most that is kept of a text in which the Worker describes a fault or dropped work. */
const MAX_NOTE_CHARS = 1000;

function flagsOf({ positional, clone, input }: FunctionSpec): number {
  const checked = function_flag.FUNCTION_CHECKED | function_flag.FUNCTION_CHECKED_FULLY;
  return (
    (positional ? function_flag.FUNCTION_POSITIONAL : 0) |
    (clone ? function_flag.FUNCTION_CLONES : 0) |
    (input == null ? 0 : checked)
  );
}

function listNamespace({ name, ident, members }: Namespace): ListedNamespace {
  return {
    ident,
    name: name === ident ? undefined : name,
    tools: members.map(({ index, spec, name, ident }) => [
      index,
      flagsOf(spec),
      ident,
      name === ident ? undefined : name,
      JSON.stringify(spec.input),
    ]),
  };
}

export class Run implements BrokerOwner, Lease {
  readonly runId = randomHex(10);
  readonly tenant: string | undefined;
  readonly caps: Required<Caps>;
  host: RunHost | undefined;
  mode: ApprovalMode;
  readonly #setup: RunSetup;
  readonly #start: Start;
  readonly #functions: NamedFunction[];
  readonly #broker: Broker;
  readonly #logs: Logs;
  readonly #watchdog = new Watchdog();
  /** The run's start. Each wait for a resume moves it later, so that the run's times leave that out. */
  #startedAt = performance.now();
  #waiters: { resolve(result: Wire<RunResult>): void; reject(error: unknown): void }[] = [];
  #worker: FramedWorker | undefined;
  #answersSent = 0;
  #isIdle = false;
  #hasTypescript = false;
  #isReviewing = false;
  #needsReview = false;
  /** How the code ended. Its calls may go on for a while. */
  #ending: Ending | undefined;
  /** Set while work goes on after the return. src/run/execution/after_return.c is the native counterpart. */
  #afterReturn: AfterReturn | undefined;
  /** When a call was last made or answered, on the watchdog's clock. */
  #activeAt = 0;
  #dropped: string[] | undefined;
  #graceEndsAt = Infinity;
  #pendingSince = Infinity;
  #endedAt: number | undefined;

  /** Throws a HutchError if the functions cannot be offered. */
  constructor(request: StartRequest, host: RunHost, setup: RunSetup) {
    const { maxLogLines, maxLogChars, timeoutMs } = (this.caps = setup.caps);
    const { grants, retried } = setup;
    this.#setup = { ...setup, retried: undefined };
    this.tenant = request.tenant;
    this.host = host;
    this.mode = request.approval;
    this.#functions = guestNamesOf(host.functions);
    this.#broker = new Broker(this, grants, retried && retried.#broker);
    this.#logs = new Logs(this.caps);
    this.#start = {
      kind: 'start',
      code: request.code,
      input: toJson({ value: request.input, tagged: request.tagged }),
      clone: request.clone,
      locale: request.locale,
      namespaces: namespacesOf(host.functions).map(listNamespace),
      maxLogLines,
      maxLogChars,
      timeoutMs,
    };
  }

  get isOver(): boolean {
    return this.#endedAt !== undefined;
  }

  get isPending(): boolean {
    return !this.host && !this.isOver;
  }

  get status(): RunStatus {
    if (this.isOver) return this.#ending!.status;
    return this.isPending ? 'pending' : 'running';
  }

  /** Whether a resume or a retry could follow this run's end. */
  get canBeContinued(): boolean {
    return this.#ending?.status !== 'ok' || this.#pendingSince !== Infinity;
  }

  begin(): EngineRun {
    const handle = this.#wait();
    const { code, input } = this.#start;
    if ([code, input.text].some((text) => isLarger(text, this.caps.maxInputBytes)))
      this.exceed('input');
    else this.#setup.pool.request(this);
    return handle;
  }

  /** A resume that races with another shares its outcome. */
  resume(request: ResumeRequest, host: RunHost): EngineRun {
    checkDecisions(request, this.#broker.calls, host.functions);
    if (this.isOver) return { result: Promise.resolve(this.result()), abort() {} };
    const handle = this.#wait();
    if (!this.host) {
      this.#startedAt += performance.now() - this.#pendingSince;
      this.host = host;
      // The mode is the resume's own, since the earlier caller's `onApproval` is no longer there.
      this.mode = request.approval ?? 'later';
    }
    this.#broker.decide(request);
    this.review();
    return handle;
  }

  grant(worker: FramedWorker): void {
    const start = (): void => {
      if (this.isOver) return;
      this.#worker = worker;
      worker.listen((message) => this.#onMessage(message));
      worker.send(this.#start);
      this.#watchdog.start(worker, () => this.#checkClocks());
    };
    worker.ready.then(start, (error: Error) => {
      for (const waiter of this.#waiters.splice(0)) waiter.reject(error);
      this.end(crashed(error.message));
    });
  }

  now(): number {
    const stoppedAt = this.isPending ? this.#pendingSince : this.#endedAt;
    return (stoppedAt ?? performance.now()) - this.#startedAt;
  }

  timeLeftMs(): number {
    return this.caps.timeoutMs - this.#watchdog.elapsedMs;
  }

  answer(message: ToWorker): void {
    this.#answersSent++;
    this.#activeAt = this.#watchdog.elapsedMs;
    this.#isIdle = false;
    this.#worker?.send(message);
  }

  exceed(limit: Exclude<Limit, 'crash'>): void {
    this.end(exceeded(limit, this.caps));
  }

  /** Moves the calls and the run on. A host function may answer at once, which re-enters this. */
  review(): void {
    this.#needsReview = true;
    if (this.#isReviewing) return;
    this.#isReviewing = true;
    try {
      while (this.#needsReview && this.host && !this.isOver) {
        this.#needsReview = false;
        this.#broker.advance();
        if (this.host && !this.#needsReview) this.#actIfIdle(this.host);
      }
    } finally {
      this.#isReviewing = false;
    }
  }

  end(ending: Ending): void {
    if (this.isOver) return;
    this.#ending = ending;
    this.#endedAt = this.#startedAt + this.now();
    this.#watchdog.stop();
    this.#releaseWorker();
    this.#broker.close();
    this.#setup.onEnd(this);
    this.#deliver();
  }

  #wait(): EngineRun {
    const result = new Promise<Wire<RunResult>>((resolve, reject) => {
      this.#waiters.push({ resolve, reject });
    });
    return { result, abort: () => this.end(ABORTED) };
  }

  #deliver(): void {
    this.host = undefined;
    for (const waiter of this.#waiters.splice(0)) waiter.resolve(this.result());
  }

  #releaseWorker(): void {
    const limit = this.#ending?.status === 'limit' && this.#ending.limit;
    this.#worker = undefined;
    this.#watchdog.forgetWorker();
    this.#setup.pool.release(this, limit === 'busy' || limit === 'timeout' || limit === 'crash');
  }

  /** Once the guest is idle, asks the person, pauses the run or ends it. */
  #actIfIdle(host: RunHost): void {
    const broker = this.#broker;
    const isIdle = this.#isIdle || this.#ending !== undefined;
    if (isIdle) broker.ask(host);
    const isAsking = broker.at('asked').length > 0;
    this.#watchdog.setPaused(isAsking);
    if (isAsking) this.#activeAt = this.#watchdog.elapsedMs;
    if (!isIdle || isAsking || broker.at('gated', 'queued', 'sent').length > 0) return;
    if (broker.at('deferred').length > 0) {
      this.#pause();
    } else if (!broker.refuseHeld() && this.#ending) {
      this.end(this.#ending);
    }
  }

  #checkClocks(): void {
    const { approvalTimeoutMs, busyMs } = this.caps;
    if (this.isPending && performance.now() - this.#pendingSince > approvalTimeoutMs) {
      const message = `The run was not resumed within ${approvalTimeoutMs} ms (approvalTimeoutMs)`;
      this.end(limited('timeout', message));
    } else if (this.#ending) {
      if (this.#watchdog.elapsedMs > this.#graceEndsAt) this.end(this.#ending);
    } else if (this.#worker?.isPresent === false) {
      this.end(crashed('its frame was taken out of the page'));
    } else if (this.#watchdog.busyMs > busyMs) {
      this.exceed('busy');
    } else if (this.#afterReturn) {
      this.#checkAfterReturn(this.#afterReturn);
    } else if (this.timeLeftMs() < 0) {
      this.exceed('timeout');
    }
  }

  /** Has the Worker drop the work that is left after the return, if that stalls or the time is up. */
  #checkAfterReturn(state: AfterReturn): void {
    const now = this.#watchdog.elapsedMs;
    if (state.finishedAt !== undefined) {
      if (now > state.finishedAt + QUIET_MS) this.exceed('timeout');
      return;
    }
    const isLate = this.timeLeftMs() < 0;
    if (isLate && this.#broker.calls.length > state.callsAtReturn) return this.exceed('timeout');
    const waitsForCalls = state.work === pending_work.PENDING_CALLS && this.#isIdle;
    if (!this.host || !(isLate || (waitsForCalls && now > this.#activeAt + QUIET_MS))) return;
    if (this.#broker.at('deferred').length > 0) return this.#pause();
    state.finishedAt = now;
    this.#worker?.send({ kind: 'finish' });
  }

  #pause(): void {
    this.#watchdog.setPaused(true);
    this.#activeAt = this.#watchdog.elapsedMs;
    this.#pendingSince = performance.now();
    this.#deliver();
  }

  #onMessage(message: FromWorker): void {
    if (!this.#worker) return;
    if ('busyMs' in message && ['idle', 'returned', 'threw'].includes(message.kind)) {
      this.#watchdog.recordUsage(message.busyMs);
      this.#logs.recordDropped(message.logsDropped);
    }
    try {
      this.#dispatch(message);
    } catch (fault) {
      this.end(crashed((fault as Error).message));
    }
  }

  /** Handles one message. Throws at any that only a compromised Worker would send. */
  #dispatch(message: FromWorker): void {
    switch (message.kind) {
      case 'pong':
        return this.#watchdog.recordPong(message.nonce);
      case 'log': {
        const entry = this.#logs.add(message.level, message.text, this.now());
        return entry && this.host?.log(entry);
      }
      case 'call':
        return this.#onCall(message.seq, message.index, message.input, message.fault);
      case 'workLeft':
        this.#afterReturn = {
          callsAtReturn: this.#broker.calls.length,
          ...this.#afterReturn,
          work: message.work,
        };
        this.#activeAt = this.#watchdog.elapsedMs;
        return;
      case 'leftovers':
        this.#dropped = message.dropped.map((item) => item.slice(0, MAX_NOTE_CHARS));
        return;
      case 'idle':
        this.#isIdle = message.settled === this.#answersSent;
        return this.review();
      case 'needsTypescript':
        return this.#sendTypescript();
      case 'returned':
        return this.#onValue(message.value);
      case 'threw':
        return this.#drain(thrown(message.report));
      default:
        throw new Error(message.kind === 'failed' ? message.why : 'it sent an unexpected message');
    }
  }

  #onCall(seq: number, index: number, { text, tagged }: Json, fault?: string): void {
    const named = this.#functions[index];
    if (!named || seq !== this.#broker.calls.length + 1 || (tagged && !named.spec.clone)) {
      throw new Error('it made a call that it cannot make');
    }
    this.#isIdle = false;
    this.#activeAt = this.#watchdog.elapsedMs;
    this.#broker.admit(named, { text, tagged }, fault?.slice(0, MAX_NOTE_CHARS));
    this.review();
  }

  #onValue({ text, tagged }: Json): void {
    if (isLarger(text, this.caps.maxOutputBytes)) return this.exceed('output');
    if (tagged && !this.#start.clone) throw new Error('it sent tags that nobody asked for');
    valueOf({ text });
    this.#drain({ status: 'ok', value: { text, tagged } });
  }

  #sendTypescript(): void {
    if (this.#hasTypescript) throw new Error('it asked for TypeScript twice');
    this.#hasTypescript = true;
    import('./worker/typescript.ts?script').then(
      ({ default: script }) => this.#worker?.send({ kind: 'typescript', script }),
      (error) => this.end(crashed(`TypeScript could not be loaded: ${error}`)),
    );
  }

  #drain(ending: Ending): void {
    this.#ending = ending;
    const quietSince = this.#afterReturn?.finishedAt ? this.#activeAt : this.#watchdog.elapsedMs;
    this.#graceEndsAt = Math.min(quietSince + QUIET_MS, this.caps.timeoutMs);
    this.#releaseWorker();
    if (ending.status !== 'ok') this.#broker.dropUnsent();
    this.review();
  }

  #outcome(): RunOutcome {
    const ending = this.isOver ? this.#ending : undefined;
    if (!ending) return { status: 'pending', pending: this.#broker.at('deferred').map(toPending) };
    if (ending.status === 'ok') return { status: 'ok', ...fieldsOf('value', ending.value) };
    return { ...ending, error: { ...ending.error } };
  }

  /** The run's result so far. Each caller gets a copy, and may change it. */
  result(): Wire<RunResult> {
    const { calls } = this.#broker;
    return {
      runId: this.runId,
      ...this.#outcome(),
      ...(this.#dropped && { dropped: [...this.#dropped] }),
      logs: this.#logs.entries.map((entry) => ({ ...entry })),
      calls: calls.map(toRecord),
      stats: {
        ms: this.now(),
        cpuMs: this.#watchdog.busyMs,
        memoryBytes: 0,
        opsUsed: calls.length,
        logsDropped: this.#logs.dropped,
      },
    };
  }
}
