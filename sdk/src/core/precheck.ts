/**
 * Decides the gated calls that need no person: those whose input a Standard Schema refuses, and those
 * that their function's `approval` predicate lets through. Only this side can run either.
 */
import type { CloneHooks } from '../../../guest/values/clone.ts';
import { describeIssues } from '../../../guest/input/issues.ts';
import { guestNamesOf } from './declarations/names.ts';
import type { Wire, WireDecisions } from './engine.ts';
import type { DefinedFunction, Functions, GateContext, RunContext } from './functions.ts';
import { isStandard } from './schema.ts';
import type { PendingCall } from './types.ts';
import { unpack } from './values.ts';

/** At six bytes of JSON each, this is within what an engine takes as a reason. */
const MAX_FAULT_CHARS = 300;

type Finding = 'ask' | 'approve' | { fault: string };

export const runIdOf = (callId: string): string => callId.replace(/-\d+$/, '');

async function examine(
  fn: DefinedFunction,
  call: Wire<PendingCall>,
  context: GateContext,
  hooks: CloneHooks,
): Promise<Finding> {
  const { input: schema, approval } = fn.definition;
  if (!isStandard(schema) && typeof approval !== 'function') return 'ask';
  // On a copy, since a person may yet be shown the input. `null` stands for no argument too.
  const input = unpack(structuredClone(call.input), call.tagged, hooks);
  const readings = input === null ? [null, undefined] : [input];
  const verdicts = await Promise.all(readings.map((reading) => fn.check(reading)));
  const accepted = verdicts.filter((verdict) => !verdict.issues);
  if (accepted.length === 0) return { fault: describeIssues(verdicts[0].issues!) };
  // The config's `approval.require` is not the predicate's to waive.
  if (typeof approval !== 'function' || call.required) return 'ask';
  for (const { value } of accepted) if ((await approval(value, context)) !== false) return 'ask';
  return 'approve';
}

/** A schema or a predicate that throws, or that outlasts the signal, leaves the call to a person. */
function orAsk(finding: Promise<Finding>, signal: AbortSignal): Promise<Finding> {
  return new Promise((resolve) => {
    const ask = (): void => resolve('ask');
    signal.addEventListener('abort', ask);
    void finding.then(resolve, ask).finally(() => signal.removeEventListener('abort', ask));
  });
}

export async function precheck(
  calls: Wire<PendingCall>[],
  functions: Functions,
  shared: RunContext & { signal: AbortSignal },
  hooks: CloneHooks,
): Promise<Required<Pick<WireDecisions, 'approve' | 'invalid'>>> {
  const approve: string[] = [];
  const invalid: Record<string, string> = {};
  const names = new Map(guestNamesOf(functions).map(({ fn, spec }) => [fn, spec.name]));
  for (const call of calls) {
    const { callId, kind } = call;
    const fn = names.has(call.fn) && kind === 'approval' && functions.get(names.get(call.fn)!);
    if (!fn || shared.signal.aborted) continue;
    const context = { ...shared, runId: runIdOf(callId), callId };
    const finding = await orAsk(examine(fn, call, context, hooks), shared.signal);
    if (finding === 'approve') approve.push(callId);
    else if (finding !== 'ask') invalid[callId] = finding.fault.slice(0, MAX_FAULT_CHARS);
  }
  return { approve, invalid };
}
