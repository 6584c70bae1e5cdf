/** Asks the caller's `onApproval` about gated calls, and turns its answers into decisions. */
import type { CloneHooks } from '../../../guest/values/clone.ts';
import type { ApprovalMode, Wire, WireDecisions } from './engine.ts';
import { HutchError, checkKeys } from './errors.ts';
import { stringifyJson } from './json.ts';
import { unpackCall } from './result.ts';
import { prefix } from './text.ts';
import type { Approval, ApprovalRequest, ApprovalScope, Decision, PendingCall } from './types.ts';

export const SCOPES: readonly ApprovalScope[] = ['call', 'run', 'connection', 'always'];
export const MAX_REASON_BYTES = 2000;

const APPROVAL_KEYS = new Set(['mode', 'onApproval']);
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** What `onApproval` said of one call, in its long form. */
export type Answer = Exclude<Decision, string>;

/** Decides the calls that need no person: see precheck.ts. */
type Precheck = (calls: Wire<PendingCall>[], signal: AbortSignal) => Promise<WireDecisions>;

const APPROVED: Answer = { decision: 'approve' };
const REJECTED: Answer = { decision: 'reject' };
const NOBODY_TO_ASK: Answer = { decision: 'reject', reason: 'this run has nobody to ask' };

export function checkApproval(approval: Approval | undefined): ApprovalMode | undefined {
  if (approval === undefined) return undefined;
  checkKeys(approval, APPROVAL_KEYS, 'InvalidRun', 'approval');
  if (approval.mode === 'deny' || approval.mode === 'later') return approval.mode;
  if (approval.mode === 'pause' && typeof approval.onApproval === 'function') return approval.mode;
  const message = "approval needs the mode 'deny' or 'later', or 'pause' with onApproval";
  throw new HutchError('InvalidRun', message);
}

function escapeUnits(character: string): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return character.split('').map(escape).join('');
}

/** `input` is as it crosses the wire, so that the text is exact. */
export const displayCall = (fn: string, input: unknown): string =>
  `${fn}(${stringifyJson(input)})`.replace(INVISIBLE, escapeUnits);

function toRequest(call: Wire<PendingCall>, hooks: CloneHooks): ApprovalRequest {
  return { ...unpackCall({ ...call }, hooks), display: displayCall(call.fn, call.input) };
}

/** Cuts a reason to what an engine takes, since it would refuse a rejection with a longer one. */
export function fitReason(reason: unknown): string | undefined {
  return typeof reason === 'string' ? prefix(reason, MAX_REASON_BYTES).toWellFormed() : undefined;
}

/** Anything but a well-formed approval is a rejection. */
function readAnswer(given: unknown): Answer {
  if (given === 'approve') return APPROVED;
  const { decision, scope = 'call', reason, stop } = Object(given);
  if (decision === 'reject') return { decision, reason: fitReason(reason), stop: stop === true };
  if (decision !== 'approve') return REJECTED;
  if (SCOPES.includes(scope)) return scope === 'call' ? APPROVED : { decision, scope };
  return { decision: 'reject', reason: `the approval's scope must be one of ${SCOPES.join(', ')}` };
}

/**
 * The messages that carry these answers, in the order in which to send them. A message has one
 * scope and one reason. Rejections go first, since a scope would cover the calls that they name.
 */
export function toMessages(answers: Iterable<[callId: string, Answer]>): WireDecisions[] {
  const rejections = new Map<string | undefined, string[]>();
  const approvals = new Map<ApprovalScope | undefined, string[]>();
  for (const [callId, answer] of answers) {
    if (answer.decision === 'approve') {
      if (!approvals.get(answer.scope)?.push(callId)) approvals.set(answer.scope, [callId]);
    } else if (answer.stop) {
      return [{ reject: [callId], reason: answer.reason, stop: true }];
    } else if (!rejections.get(answer.reason)?.push(callId)) {
      rejections.set(answer.reason, [callId]);
    }
  }
  const rejecting = Array.from(rejections, ([reason, reject]) => ({ reject, reason }));
  const [first, ...later] = Array.from(approvals, ([scope, approve]) => ({ approve, scope }));
  // An engine applies a message's rejections before its approvals, so these two can share one.
  const shared = { ...rejecting.pop(), ...first };
  return [...rejecting, shared, ...later];
}

/** Asks about one call at a time, as a prompt needs, and one batch after another. */
export class Approver {
  readonly #approval: Approval | undefined;
  readonly #precheck: Precheck;
  readonly #hooks: CloneHooks;
  /** Each call that waits, by `seq`, with what ends the questions about its batch. */
  readonly #waiting = new Map<number, AbortController>();
  /** The functions that a scope has approved for the rest of the run. */
  readonly #covered = new Set<string>();
  #previousBatch: Promise<unknown> = Promise.resolve();

  constructor(approval: Approval | undefined, precheck: Precheck, hooks: CloneHooks) {
    this.#approval = approval;
    this.#precheck = precheck;
    this.#hooks = hooks;
  }

  /** Decides every call. One that gets no answer is rejected. */
  async ask(calls: Wire<PendingCall>[]): Promise<WireDecisions[]> {
    const controller = new AbortController();
    const { signal } = controller;
    const answers = new Map(calls.map(({ callId }) => [callId, REJECTED as Answer]));
    let invalid: WireDecisions['invalid'];
    for (const { seq } of calls) this.#waiting.set(seq, controller);

    const asked = this.#previousBatch.then(async () => {
      const prechecked = await this.#precheck(calls, signal);
      invalid = prechecked.invalid;
      for (const callId in invalid) answers.delete(callId);
      for (const callId of prechecked.approve ?? []) answers.set(callId, APPROVED);
      const undecided = calls.filter(({ callId }) => answers.get(callId) === REJECTED);
      await this.#askEach(undecided, signal, answers);
    });
    // A hook that never answers must not hold up the batches behind it.
    const cancelled = new Promise((resolve) => signal.addEventListener('abort', resolve));
    await (this.#previousBatch = Promise.race([asked, cancelled]).catch(() => {}));

    for (const { seq } of calls) this.#waiting.delete(seq);
    const [first, ...later] = toMessages(answers);
    return [{ ...first, invalid }, ...later];
  }

  cancel(seq: number): void {
    this.#waiting.get(seq)?.abort();
  }

  cancelAll(): void {
    for (const controller of this.#waiting.values()) controller.abort();
  }

  async #askEach(
    calls: Wire<PendingCall>[],
    signal: AbortSignal,
    answers: Map<string, Answer>,
  ): Promise<void> {
    const batch = calls.map((call) => toRequest(call, this.#hooks));
    for (const [index, { callId, fn }] of calls.entries()) {
      if (signal.aborted) return;
      const answer = this.#covered.has(fn) ? APPROVED : await this.#askOne(index, batch, signal);
      if (signal.aborted) return;
      answers.set(callId, answer);
      if (answer.decision === 'approve' && answer.scope) this.#covered.add(fn);
      if (answer.decision === 'reject' && answer.stop) return;
    }
  }

  async #askOne(index: number, batch: ApprovalRequest[], signal: AbortSignal): Promise<Answer> {
    if (this.#approval?.mode !== 'pause') return NOBODY_TO_ASK;
    try {
      return readAnswer(await this.#approval.onApproval(batch[index], { batch, signal }));
    } catch {
      return REJECTED;
    }
  }
}
