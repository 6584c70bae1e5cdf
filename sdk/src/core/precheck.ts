/**
 * Applies Standard Schemas to the calls that wait for approval, so that nobody is asked about one that
 * would be refused. The guest has checked JSON Schemas already, but only this side can run these.
 */
import type { CloneHooks } from '../../../guest/values/clone.ts';
import { namespacesOf } from './declarations/names.ts';
import type { Wire } from './engine.ts';
import type { DefinedFunction, Functions } from './functions.ts';
import { isStandard } from './schema.ts';
import type { PendingCall } from './types.ts';
import { unpack } from './values.ts';

/** At six bytes of JSON each, this is within what an engine takes as a reason. */
const MAX_FAULT_CHARS = 300;

/** An engine may name a function as the guest spells it. */
function findFunction(functions: Functions, fn: string): DefinedFunction | undefined {
  const defined = functions.get(fn);
  if (defined) return defined;
  for (const { ident, members } of namespacesOf(functions)) {
    const member = members.find((each) => (each.ident ? `${ident}.${each.ident}` : ident) === fn);
    if (member) return functions.get(member.spec.name);
  }
}

/** The fault of each call that has one, by its id. */
export async function findInvalidCalls(
  calls: Wire<PendingCall>[],
  functions: Functions,
  hooks: CloneHooks,
): Promise<Record<string, string>> {
  const invalid: Record<string, string> = {};
  for (const { callId, fn, input, tagged, kind } of calls) {
    try {
      const defined = kind === 'approval' ? findFunction(functions, fn) : undefined;
      if (!defined || !isStandard(defined.definition.input)) continue;
      // A pending call has `null` for a missing argument too, so that must fail both ways.
      const fault = await defined.findFault(unpack(input, tagged, hooks));
      if (
        fault === undefined ||
        (input === null && (await defined.findFault(undefined)) === undefined)
      )
        continue;
      invalid[callId] = fault.slice(0, MAX_FAULT_CHARS);
    } catch {
      // The call itself meets the same exception, and reports it.
    }
  }
  return invalid;
}
