/** Asking the caller's `onApproval` about a batch of gated calls. */
import type { CloneHooks } from '../../../guest/values/clone.ts';
import type { ApprovalMode, Decisions, Wire } from './engine.ts';
import { HutchError, checkKeys } from './errors.ts';
import type { Functions } from './functions.ts';
import { stringifyJson } from './json.ts';
import { findInvalidCalls } from './precheck.ts';
import { unpackCall } from './result.ts';
import type { Approval, ApprovalRequest, PendingCall } from './types.ts';

const APPROVAL_KEYS = new Set(['mode', 'onApproval']);
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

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

function toRequest(call: Wire<PendingCall>, hooks: CloneHooks): ApprovalRequest {
  const display = `${call.fn}(${stringifyJson(call.input)})`.replace(INVISIBLE, escapeUnits);
  return { ...unpackCall(call, hooks), display };
}

/** Asks about one call at a time, as a prompt needs, and one batch after another. */
export class Approver {
  readonly #approval: Approval | undefined;
  readonly #functions: Functions;
  readonly #hooks: CloneHooks;
  /** Each call that waits, by `seq`, with what ends the questions about its batch. */
  readonly #waiting = new Map<number, AbortController>();
  #turn: Promise<unknown> = Promise.resolve();

  constructor(approval: Approval | undefined, functions: Functions, hooks: CloneHooks) {
    this.#functions = functions;
    this.#approval = approval;
    this.#hooks = hooks;
  }

  async ask(calls: Wire<PendingCall>[]): Promise<Decisions> {
    const controller = new AbortController();
    const { signal } = controller;
    const approved = new Set<string>();
    for (const { seq } of calls) this.#waiting.set(seq, controller);

    // A hook that never answers must not hold up the batches behind it.
    const cancelled = new Promise((resolve) => signal.addEventListener('abort', resolve));
    let invalid: Record<string, string> = {};
    const isValid = ({ callId }: PendingCall): boolean => !(callId in invalid);
    const asked = this.#turn.then(async () => {
      invalid = await findInvalidCalls(calls, this.#functions, this.#hooks);
      await this.#askEach(calls.filter(isValid), signal, approved);
    });
    await (this.#turn = Promise.race([asked, cancelled]).catch(() => {}));

    for (const { seq } of calls) this.#waiting.delete(seq);
    const reject = calls
      .filter(isValid)
      .map(({ callId }) => callId)
      .filter((id) => !approved.has(id));
    return { approve: [...approved], reject, invalid };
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
    approved: Set<string>,
  ): Promise<void> {
    const batch = calls.map((call) => toRequest(call, this.#hooks));
    for (const [index, call] of batch.entries()) {
      if (signal.aborted || this.#approval?.mode !== 'pause') return;
      try {
        const decision = await this.#approval.onApproval(call, { batch, signal });
        if (decision === 'approve' && !signal.aborted) approved.add(calls[index].callId);
      } catch {
        // A hook that fails has approved nothing.
      }
    }
  }
}
