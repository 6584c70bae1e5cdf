/** What the framework adapters share: how a gated call is presented, and how its answer gets back. */
import { fitReason, toMessages, type Answer } from '../core/approvals.ts';
import type { CodeCallOptions, CodeTool, CodeToolOutput, WaitingCall } from '../core/code-tool.ts';
import { guestNamesOf } from '../core/declarations/names.ts';
import { HutchError } from '../core/errors.ts';
import type { Functions } from '../core/functions.ts';

/** Where `fromTools` puts a framework's tools, unless it is told otherwise. */
export const DEFAULT_NAMESPACE = 'tools';

/**
 * A framework applies its approval rules only to the model's own calls, and a tool cannot read them.
 * So `fromTools` has no default for them: with one, a guarded tool would silently lose its guard.
 */
export function requireGuard(options: unknown, key: string): void {
  const rules: unknown = Object(options)[key];
  if (Object(rules) === rules) return;
  throw new HutchError(
    'InvalidConfig',
    `fromTools needs your agent's ${key}, which does not see a program's calls. ` +
      `If the agent has none, pass { ${key}: {} }`,
  );
}

/** Stands for every function that has no name of its own here, such as an MCP server's tool. */
const OTHER_CALL = 'sandbox_call';

/** Presents each gated call as a call of the framework's tool of the same name. */
export class ApprovalNames {
  readonly #byFunction = new Map<string, string>();

  /** `taken` are the names of other tools, and `illegal` matches what a name cannot hold. */
  constructor(functions: Functions, taken: string[], illegal = /\./g) {
    const used = new Set([...taken, OTHER_CALL]);
    for (const { fn, spec } of guestNamesOf(functions)) {
      const name = spec.name
        .replace(new RegExp(`^${DEFAULT_NAMESPACE}\\.`), '')
        .replace(illegal, '_');
      if (used.size < used.add(name).size) this.#byFunction.set(fn, name);
    }
  }

  get all(): string[] {
    return [...this.#byFunction.values(), OTHER_CALL];
  }

  present({ fn, input, target }: WaitingCall): { name: string; args: unknown } {
    const name = this.#byFunction.get(fn);
    return name ? { name, args: input } : { name: OTHER_CALL, args: { fn, input, target } };
  }
}

/** A person's answer to one call, as JSON. */
export interface CallAnswer {
  callId: string;
  approved: boolean;
  reason?: string;
}

export async function resumeWith<Context>(
  tool: CodeTool<Context>,
  runId: string,
  answers: CallAnswer[],
  call: CodeCallOptions<Context>,
): Promise<CodeToolOutput> {
  const [first, ...later] = toMessages(
    answers.map(({ callId, approved, reason }): [string, Answer] => [
      callId,
      approved ? { decision: 'approve' } : { decision: 'reject', reason: fitReason(reason) },
    ]),
  );
  let output = await tool.resume(runId, first, call);
  for (const decisions of later) output = await tool.resume(runId, decisions, call);
  return output;
}

/** What a guest gets when a framework's own guard refuses a call. */
export const refusal = (message: string): Error =>
  Object.assign(new Error(message), { name: 'ApprovalRejected' });
