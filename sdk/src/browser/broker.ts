/**
 * A run's calls, from the guest's request to the answer: the gates, the queue and the record.
 * Nothing that a Worker sends leads to a decision.
 */
import type { ApprovalMode, Decisions, RunHost } from '../core/engine.ts';
import { HutchError, invalidInput, type Thrown } from '../core/errors.ts';
import type { FunctionSpec } from '../core/functions.ts';
import type { Caps, Limit } from '../core/types.ts';
import { toPending, toRecord, type Call, type Stage } from './call.ts';
import { isLarger, isSame, toJson, valueOf } from './json.ts';
import type { Json, ToWorker } from './messages.ts';
import { MIB } from './options.ts';

/** What the broker needs of its run. */
export interface Brokered {
  readonly runId: string;
  readonly caps: Required<Caps>;
  /** Undefined while the run is pending, and after its end. */
  readonly host: RunHost | undefined;
  readonly mode: ApprovalMode;
  /** Milliseconds from the run's start. */
  now(): number;
  timeLeftMs(): number;
  answer(message: ToWorker): void;
  exceed(limit: Exclude<Limit, 'crash'>): void;
  /** Something has changed. */
  review(): void;
}

const REFUSED = 'which was refused';

export class Broker {
  readonly calls: Call[] = [];
  readonly #run: Brokered;
  readonly #open = new Set<Call>();
  /** The calls of the run that this one retries, until each is used. */
  readonly #earlier: Set<Call>;
  #inputChars = 0;
  #resultChars = 0;
  #approvalTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(run: Brokered, retried?: Broker) {
    this.#run = run;
    const earlier = retried ? [...retried.calls, ...retried.#earlier] : [];
    const mayHaveActed = ({ unfinished, spec }: Call): boolean =>
      Boolean(unfinished && (spec.durable || spec.approval));
    this.#earlier = new Set(earlier.filter((call) => call.ok || mayHaveActed(call)));
  }

  at(...stages: Stage[]): Call[] {
    return [...this.#open].filter(({ stage }) => stages.includes(stage));
  }

  /** Throws if the input is not JSON. With a `fault` in its input, the call fails at once. */
  admit(spec: FunctionSpec, input: Json, fault?: string): void {
    const { runId, caps } = this.#run;
    if (this.calls.length >= caps.maxOps) return this.#run.exceed('ops');
    if (isLarger(input.text, caps.maxInputBytes)) return this.#run.exceed('input');
    this.#inputChars += input.text?.length ?? 0;
    if (this.#inputChars > caps.memoryMb * MIB) return this.#run.exceed('memory');
    valueOf(input);
    const seq = this.calls.length + 1;
    const facts = { seq, callId: `${runId}-${seq}`, spec, input, at: this.#run.now() };
    const call: Call = { ...facts, stage: 'new', ms: 0, ok: false };
    this.calls.push(call);
    this.#open.add(call);
    if (fault) this.#reject(call, invalidInput(spec.name, fault));
  }

  /** Moves each call on as far as it can go. Any step may end the run. */
  advance(): void {
    let room = this.#run.caps.maxConcurrentOps - this.at('sent').length;
    for (const call of this.#open) {
      const { host } = this.#run;
      if (host && (call.stage === 'new' || call.stage === 'deferred')) this.#route(call, host);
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
    const conclude = ({ approve = [], invalid }: Decisions, whyNot: string): void => {
      clearTimeout(timer);
      this.#refuseInvalid(invalid);
      for (const call of batch) {
        if (call.stage === 'asked') this.#decide(call, approve.includes(call.callId), whyNot);
      }
      this.#run.review();
    };
    const timer = (this.#approvalTimer = setTimeout(() => {
      host.cancelApproval(batch[0].seq);
      conclude({}, 'which did not come in time');
    }, this.#run.caps.approvalTimeoutMs));
    void host.approve(batch.map(toPending)).then((decisions) => conclude(decisions, REFUSED));
  }

  /** A resume's answers: all of them, or none if one is bad. Gives the step that applies them. */
  checkDecisions({ approve = [], reject = [], invalid }: Decisions): () => void {
    const refuse = (why: string): HutchError => new HutchError('BadDecision', why);
    if (!Array.isArray(approve) || !Array.isArray(reject)) {
      throw refuse('approve and reject must be lists of call ids');
    }
    const answers = new Map<Call, 'approved' | 'rejected'>();
    for (const [ids, decision] of [
      [approve, 'approved'],
      [reject, 'rejected'],
    ] as const) {
      for (const id of ids) {
        const call = this.calls.find(({ callId }) => callId === id);
        const earlier = call && (answers.get(call) ?? call.decision);
        if (!earlier || earlier === 'replayed')
          throw refuse(`${id} is no waiting call of this run`);
        if (earlier !== 'deferred' && earlier !== decision)
          throw refuse(`${id} is already ${earlier}`);
        answers.set(call, decision);
      }
    }
    return () => {
      this.#refuseInvalid(invalid);
      for (const call of this.at('deferred', 'gated', 'asked')) {
        if (answers.has(call)) this.#decide(call, answers.get(call) === 'approved', REFUSED);
      }
    };
  }

  /** Gives up on the calls that have not been sent. */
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
    if (call.stage === 'new' && this.#replay(call)) return;
    // A resume may bring other functions: a gate in either set holds.
    const isGated =
      call.stage === 'deferred' ||
      call.spec.approval ||
      host.functions.get(call.spec.name)?.definition.approval;
    if (!isGated) {
      call.stage = 'queued';
    } else if (this.#run.mode === 'pause') {
      call.stage = 'gated';
    } else if (this.#run.mode === 'later' || call.stage === 'deferred') {
      call.stage = call.decision = 'deferred';
    } else {
      this.#decide(call, false, 'and this run has nobody to ask');
    }
  }

  #decide(call: Call, isApproved: boolean, whyNot: string): void {
    call.decision = isApproved ? 'approved' : 'rejected';
    call.stage = 'queued';
    if (isApproved) return;
    const message = `${call.spec.name} needs a person's approval, ${whyNot}`;
    this.#reject(call, { name: 'ApprovalRejected', message });
  }

  #refuseInvalid(faults: Decisions['invalid'] = {}): void {
    for (const call of this.at('deferred', 'asked')) {
      if (!(call.callId in faults)) continue;
      call.decision = 'rejected';
      this.#reject(call, invalidInput(call.spec.name, faults[call.callId]));
    }
  }

  #replay(call: Call): boolean {
    const { name } = call.spec;
    const earlier = [...this.#earlier].find(
      ({ spec, input }) => spec.name === name && isSame(input, call.input),
    );
    if (!earlier) return false;
    call.decision = 'replayed';
    if (earlier.result) {
      this.#earlier.delete(earlier);
      this.#resolve(call, earlier.result);
    } else if (earlier.ok) {
      const message = `${name} succeeded in the run that this one retries, but its result was too large to keep`;
      this.#reject(call, { name: 'ResultLost', message });
    } else {
      const message = `${name} may have taken effect in the run that this one retries, so it is not sent again`;
      this.#reject(call, { name: 'OutcomeUnknown', message });
    }
    return true;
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
    if (!isTooLarge && this.#resultChars <= (memoryMb * MIB) / 4) call.result = value;
    if (!isTooLarge) this.#run.answer({ kind: 'resolve', seq: call.seq, value });
    this.#end(call);
    if (isTooLarge) this.#run.exceed('output');
  }

  #reject(call: Call, { name = 'Error', message, code }: Thrown): void {
    const isTooLarge = isLarger(message, this.#run.caps.maxOutputBytes);
    const error = { name, message, ...(code !== undefined && { code }) };
    if (!isTooLarge) this.#run.answer({ kind: 'reject', seq: call.seq, error });
    this.#end(call, message);
    if (isTooLarge) this.#run.exceed('output');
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
