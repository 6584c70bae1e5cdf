/** One call that a guest made, and the forms in which others see it. */
import type { NamedFunction } from '../core/declarations/names.ts';
import type { Wire } from '../core/engine.ts';
import type { CallRecord, PendingCall } from '../core/types.ts';
import { fieldsOf } from './json.ts';
import type { Json } from './messages.ts';

export type Stage =
  /** Made while the run was pending, or just now. */
  | 'new'
  /** A retry's new effect, which waits for the recorded ones. */
  | 'held'
  /** To be asked about in the next batch. */
  | 'gated'
  | 'asked'
  /** Waits for a resume. */
  | 'deferred'
  /** Waits only for room under maxConcurrentOps. */
  | 'queued'
  | 'sent'
  | 'ended';

export interface Call extends NamedFunction {
  readonly seq: number;
  readonly callId: string;
  readonly input: Json;
  readonly at: number;
  stage: Stage;
  sentAt?: number;
  /** How long the call was in flight. */
  ms: number;
  ok: boolean;
  decision?: CallRecord['decision'];
  error?: string;
  unfinished?: true;
  /** Kept for a retry, if there was room: the result, or the error of a read. */
  answer?: Json;
  /** In a retry, the same call of the failed run. */
  recorded?: Call;
  cancel?(): void;
}

export function toRecord(call: Call): Wire<CallRecord> {
  const { seq, fn, input, ok, at, ms, decision, error, unfinished } = call;
  return {
    seq,
    fn,
    ...fieldsOf('input', input),
    ok,
    at,
    ms,
    ...(decision && { decision }),
    ...(error !== undefined && { error }),
    ...(unfinished && { unfinished }),
  };
}

export function toPending({ callId, seq, fn, input }: Call): Wire<PendingCall> {
  return { callId, seq, fn, ...fieldsOf('input', input), kind: 'approval' };
}
