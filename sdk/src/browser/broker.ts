/**
 * A run's calls, from the guest's request to the answer: the gates, the queue and the record.
 * Nothing that a Worker sends leads to a decision.
 */
import type { NamedFunction } from '../core/declarations/names.ts';
import type { ApprovalMode, RunHost, WireDecisions } from '../core/engine.ts';
import { invalidInput, type Thrown } from '../core/errors.ts';
import type { Failure } from '../core/outcomes.ts';
import { isLarger } from '../core/text.ts';
import type { Caps, Limit } from '../core/types.ts';
import { toPending, toRecord, type Call, type Stage } from './call.ts';
import type { GrantTable } from './grants.ts';
import { toJson, valueOf } from './json.ts';
import type { Json, ToWorker } from './messages.ts';
import { MIB } from './options.ts';
import { Retry } from './retry.ts';

/** What the broker needs of the run that owns it. */
export interface BrokerOwner {
  readonly runId: string;
  readonly tenant: string | undefined;
  readonly caps: Required<Caps>;
  /** Undefined while the run is pending, and after its end. */
  readonly host: RunHost | undefined;
  readonly mode: ApprovalMode;
  /** Milliseconds from the run's start. */
  now(): number;
  timeLeftMs(): number;
  answer(message: ToWorker): void;
  exceed(limit: Exclude<Limit, 'crash'>): void;
  end(failure: Failure): void;
  /** Moves the run on, after a call has changed its stage. */
  review(): void;
}

const conflict = (message: string): Failure => ({
  status: 'error',
  error: { name: 'RetryConflict', message },
});

export class Broker {
  readonly calls: Call[] = [];
  readonly #run: BrokerOwner;
  readonly #open = new Set<Call>();
  readonly #retry: Retry | undefined;
  readonly #grants: GrantTable;
  /** The functions that a scope has approved for the rest of this run. */
  readonly #covered = new Set<string>();
  #inputChars = 0;
  #resultChars = 0;
  #approvalTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(run: BrokerOwner, grants: GrantTable, retried?: Broker) {
    this.#run = run;
    this.#grants = grants;
    this.#retry = retried && new Retry(retried.calls, retried.#retry);
  }

  at(...stages: Stage[]): Call[] {
    return [...this.#open].filter(({ stage }) => stages.includes(stage));
  }

  /** Throws if the input is not JSON. With a `fault` in its input, the call fails at once. */
  admit(named: NamedFunction, input: Json, fault?: string): void {
    const { runId, caps } = this.#run;
    if (this.calls.length >= caps.maxOps) return this.#run.exceed('ops');
    if (isLarger(input.text, caps.maxInputBytes)) return this.#run.exceed('input');
    this.#inputChars += input.text?.length ?? 0;
    if (this.#inputChars > caps.memoryMb * MIB) return this.#run.exceed('memory');
    valueOf(input);
    const seq = this.calls.length + 1;
    const facts = { ...named, seq, callId: `${runId}-${seq}`, input, at: this.#run.now() };
    const call: Call = { ...facts, stage: 'new', ms: 0, ok: false };
    this.calls.push(call);
    this.#open.add(call);
    if (fault) this.#reject(call, invalidInput(call.fn, fault));
  }

  /** Moves each call on as far as it can go. Any step may end the run. */
  advance(): void {
    for (const call of this.at('new')) if (this.#run.host) this.#replay(call);
    let room = this.#run.caps.maxConcurrentOps - this.at('sent').length;
    for (const call of this.#open) {
      const { host } = this.#run;
      if (host && ['new', 'held', 'deferred'].includes(call.stage)) this.#route(call, host);
      if (host && call.stage === 'queued' && room > 0) this.#send(call, host);
      else continue;
      if (this.#open.has(call)) room--;
    }
  }

  /** One question at a time: calls made meanwhile wait for the next batch. */
  ask(host: RunHost): void {
    const batch = this.at('gated');
    if (batch.length === 0 || this.at('asked').length > 0) return;
    for (const call of batch) call.stage = 'asked';
    const timer = (this.#approvalTimer = setTimeout(() => {
      host.cancelApproval(batch[0].seq);
      for (const call of this.at('asked')) this.#refuse(call, 'which did not come in time');
      this.#run.review();
    }, this.#run.caps.approvalTimeoutMs));
    void host.approve(batch.map(toPending)).then((messages) => {
      clearTimeout(timer);
      for (const decisions of messages) this.decide(decisions);
      this.#run.review();
    });
  }

  /** Applies decisions to the calls that still wait, and ignores any about other calls. */
  decide({ approve, scope = 'call', reject, reason, stop, invalid = {} }: WireDecisions): void {
    const waiting = (ids: readonly string[] = []): Call[] =>
      this.at('deferred', 'gated', 'asked').filter(({ callId }) => ids.includes(callId));
    for (const call of waiting(reject)) {
      if (stop) return this.#stop(call, reason);
      this.#refuse(call, 'which was refused', reason);
    }
    for (const call of waiting(Object.keys(invalid))) {
      call.decision = 'rejected';
      this.#reject(call, invalidInput(call.fn, invalid[call.callId]));
    }
    for (const call of waiting(approve)) {
      this.#approve(call);
      if (scope !== 'call') this.#covered.add(call.fn);
      if (scope === 'always') this.#grants.add(this.#run.tenant, call);
    }
    for (const call of this.at('gated')) if (this.#covered.has(call.fn)) this.#approve(call);
  }

  /** Ends a retry that can go no further without a call that it holds back. False if there is none. */
  refuseHeld(): boolean {
    const [held] = this.at('held');
    if (held) this.#run.end(conflict(this.#retry!.describeConflict(held, 'is a new effect')));
    return held !== undefined;
  }

  /** Ends the calls that have not been sent, as failed. */
  dropUnsent(): void {
    for (const call of this.#open) if (call.stage !== 'sent') this.#end(call, 'it was never sent');
  }

  close(): void {
    clearTimeout(this.#approvalTimer);
    this.dropUnsent();
    for (const call of this.#open) {
      call.unfinished = true;
      this.#end(call);
      call.cancel?.();
    }
  }

  #route(call: Call, host: RunHost): void {
    // A resume may bring other functions: a gate in either set holds.
    const isGated =
      call.stage === 'deferred' ||
      call.spec.approval ||
      host.functions.get(call.spec.name)?.definition.approval;
    if (this.#retry?.mustHold(call)) {
      call.stage = 'held';
    } else if (!isGated) {
      call.stage = 'queued';
    } else if (this.#covered.has(call.fn) || this.#isGranted(call)) {
      this.#approve(call);
    } else if (this.#run.mode === 'pause') {
      call.stage = 'gated';
    } else if (this.#run.mode === 'later' || call.stage === 'deferred') {
      call.stage = call.decision = 'deferred';
    } else {
      this.#refuse(call, 'and this run has nobody to ask');
    }
  }

  /** A grant does not cover a call that was already waiting when the grant was made. */
  #isGranted(call: Call): boolean {
    return call.stage !== 'deferred' && this.#grants.covers(this.#run.tenant, call);
  }

  #approve(call: Call): void {
    call.decision = 'approved';
    call.stage = 'queued';
  }

  #refuse(call: Call, whyNot: string, reason?: string): void {
    call.decision = 'rejected';
    const message = `${call.fn} needs a person's approval, ${whyNot}${reason ? `: ${reason}` : ''}`;
    this.#reject(call, { name: 'ApprovalRejected', message, ...(reason && { reason }) });
  }

  #stop(call: Call, reason: string | undefined): void {
    call.decision = 'rejected';
    const message = `A person rejected ${call.fn}, and stopped the run${reason ? `: ${reason}` : ''}`;
    this.#run.end({ status: 'aborted', error: { name: 'ApprovalRejected', message } });
  }

  /** Answers an effect from the failed run's record, if that has it. */
  #replay(call: Call): void {
    if (!this.#retry?.match(call)) return;
    const { answer, ok } = call.recorded!;
    call.decision = 'replayed';
    if (answer) {
      this.#resolve(call, answer);
    } else if (ok) {
      const message = `${call.fn} succeeded in the run that this one retries, but its result was too large to keep`;
      this.#reject(call, { name: 'ResultLost', message });
    } else {
      const message =
        `${call.fn} was sent by the run that this one retries, and may have taken effect, so it is ` +
        'not sent again. Check whether it did; a run without retryOf can send it.';
      this.#reject(call, { name: 'OutcomeUnknown', message });
    }
  }

  #send(call: Call, host: RunHost): void {
    const timeLeftMs = Math.floor(this.#run.timeLeftMs());
    if (timeLeftMs < 0) return this.#run.exceed('timeout');
    call.stage = 'sent';
    call.sentAt = this.#run.now();
    const { seq, spec, input } = call;
    const wire = { runId: this.#run.runId, seq, fn: spec.name, timeLeftMs };
    const settle = (conclude: () => void): void => {
      if (call.stage === 'sent') conclude();
      this.#run.review();
    };
    const handle = host.call(
      { ...wire, input: valueOf(input), tagged: input.tagged },
      {
        resolve: (result) => settle(() => this.#resolve(call, toJson(result))),
        reject: (thrown) => settle(() => this.#reject(call, thrown)),
      },
    );
    // The function itself may have ended the run.
    if (call.unfinished) handle.cancel();
    else if (this.#open.has(call)) call.cancel = () => handle.cancel();
  }

  #resolve(call: Call, value: Json): void {
    const { maxOutputBytes, memoryMb } = this.#run.caps;
    const isTooLarge = isLarger(value.text, maxOutputBytes);
    call.ok = true;
    this.#resultChars += value.text?.length ?? 0;
    if (!isTooLarge && this.#resultChars <= (memoryMb * MIB) / 4) call.answer = value;
    this.#settle(call, isTooLarge ? undefined : { kind: 'resolve', seq: call.seq, value });
  }

  #reject(
    call: Call,
    { name = 'Error', message, code, reason }: Thrown & { reason?: string },
  ): void {
    const isTooLarge = isLarger(message, this.#run.caps.maxOutputBytes);
    const error = { name, message, ...(code !== undefined && { code }), ...(reason && { reason }) };
    if (!isTooLarge && call.stage === 'sent') call.answer = toJson({ value: error });
    this.#settle(call, isTooLarge ? undefined : { kind: 'reject', seq: call.seq, error }, message);
  }

  /** Ends a call, and gives the guest its answer. `reply` is undefined if that is too large. */
  #settle(call: Call, reply: ToWorker | undefined, error?: string): void {
    const conflictMessage = this.#retry?.checkRead(call);
    if (reply && !conflictMessage) this.#run.answer(reply);
    this.#end(call, error);
    if (!reply) this.#run.exceed('output');
    else if (conflictMessage) this.#run.end(conflict(conflictMessage));
  }

  #end(call: Call, error?: string): void {
    call.stage = 'ended';
    call.error = error;
    if (call.sentAt !== undefined) call.ms = this.#run.now() - call.sentAt;
    this.#open.delete(call);
    const { host } = this.#run;
    if (host?.events.includes('callEnded')) host.callEnded(toRecord(call));
  }
}
