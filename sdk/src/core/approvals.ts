/** Asking the caller's `onApproval` about a batch of gated calls. */
import type { CloneHooks } from '../../../guest/values/clone.ts';
import type { ApprovalMode, Decisions, Wire } from './engine.ts';
import { HutchError, checkKeys } from './errors.ts';
import { stringifyJson } from './json.ts';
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

/** One call at a time, as a prompt needs. */
export async function askAbout(
  calls: Wire<PendingCall>[],
  approval: Approval | undefined,
  signal: AbortSignal,
  hooks: CloneHooks,
): Promise<Decisions> {
  const ids = calls.map((call) => call.callId);
  const approved = new Set<string>();
  const batch = calls.map((call) => toRequest(call, hooks));
  for (const [index, call] of batch.entries()) {
    if (signal.aborted || approval?.mode !== 'pause') break;
    try {
      if ((await approval.onApproval(call, { batch, signal })) === 'approve') {
        approved.add(ids[index]);
      }
    } catch {
      // A hook that fails has approved nothing.
    }
  }
  return { approve: [...approved], reject: ids.filter((id) => !approved.has(id)) };
}
