/** Checks the decisions that a resume brings, as the hutch program does. */
import { MAX_REASON_BYTES, SCOPES } from '../core/approvals.ts';
import { HutchError } from '../core/errors.ts';
import type { Functions } from '../core/functions.ts';
import { isLarger } from '../core/text.ts';
import type { Decisions } from '../core/types.ts';
import type { Call } from './call.ts';

function findFormFault(decisions: Decisions): string | undefined {
  const { approve = [], reject = [], scope = 'call', reason = '', stop = false } = decisions;
  if (!Array.isArray(approve) || !Array.isArray(reject)) {
    return 'approve and reject must be lists of call ids';
  }
  if (!SCOPES.includes(scope)) return `scope must be one of ${SCOPES.join(', ')}`;
  if (typeof reason !== 'string') return 'reason must be a string';
  if (isLarger(reason, MAX_REASON_BYTES))
    return `a reason may have ${MAX_REASON_BYTES} bytes at most`;
  if (typeof stop !== 'boolean') return 'stop must be true or false';
  if (stop && reject.length === 0) return 'stop needs a call in reject';
}

function findContradiction(
  { approve = [], reject = [] }: Decisions,
  calls: Call[],
): string | undefined {
  for (const id of [...approve, ...reject]) {
    const earlier = calls.find(({ callId }) => callId === id)?.decision;
    if (!earlier || earlier === 'replayed') return `${id} is no waiting call of this run`;
    if (approve.includes(id) && reject.includes(id)) return `${id} was given two different answers`;
    const wanted = approve.includes(id) ? 'approved' : 'rejected';
    if (earlier !== 'deferred' && earlier !== wanted) return `${id} was already ${earlier}`;
  }
}

function findMissing(
  { approve = [] }: Decisions,
  calls: Call[],
  functions: Functions,
): string | undefined {
  const approved = calls.filter(
    ({ callId, stage }) => stage === 'deferred' && approve.includes(callId),
  );
  const missing = approved.find(({ spec }) => !functions.get(spec.name));
  return missing && `the run needs the function ${missing.spec.name}`;
}

/** Throws a BadDecision unless all of them can be applied to these calls. */
export function checkDecisions(decisions: Decisions, calls: Call[], functions: Functions): void {
  const fault =
    findFormFault(decisions) ??
    findContradiction(decisions, calls) ??
    findMissing(decisions, calls, functions);
  if (fault) throw new HutchError('BadDecision', fault);
}
