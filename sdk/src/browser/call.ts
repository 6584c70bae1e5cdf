/** One call that a guest made, and the forms in which others see it. */
import type { Wire } from '../core/engine.ts';
import type { FunctionSpec } from '../core/functions.ts';
import type { CallRecord, PendingCall } from '../core/types.ts';
import { fieldsOf } from './json.ts';
import type { Json } from './messages.ts';

export type Stage =
  /** Made while the run was pending, or just now. */
  | 'new'
  /** To be asked about in the next batch. */
  | 'gated'
  | 'asked'
  /** Waits for a resume. */
  | 'deferred'
  /** Free to be sent. */
  | 'queued'
  | 'sent'
  | 'ended';

export interface Call {
  readonly seq: number;
  readonly callId: string;
  readonly spec: FunctionSpec;
  readonly input: Json;
  readonly at: number;
  stage: Stage;
  sentAt?: number;
  /** How long it was in flight. */
  ms: number;
  ok: boolean;
  decision?: CallRecord['decision'];
  error?: string;
  unfinished?: true;
  /** Kept for a retry, if there was room. */
  result?: Json;
  cancel?(): void;
}

export function toRecord(call: Call): Wire<CallRecord> {
  const { seq, spec, input, ok, at, ms, decision, error, unfinished } = call;
  return {
    seq,
    fn: spec.name,
    ...fieldsOf('input', input),
    ok,
    at,
    ms,
    ...(decision && { decision }),
    ...(error !== undefined && { error }),
    ...(unfinished && { unfinished }),
  };
}

export function toPending({ callId, seq, spec, input }: Call): Wire<PendingCall> {
  return { callId, seq, fn: spec.name, ...fieldsOf('input', input), kind: 'approval' };
}
