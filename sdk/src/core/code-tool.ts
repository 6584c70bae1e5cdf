/** The one tool that a model needs, for any agent framework. The adapters are thin layers over it. */
import { displayCall } from './approvals.ts';
import { HutchError, checkKeys } from './errors.ts';
import { defineFunctions, type Functions } from './functions.ts';
import type { Sandbox } from './sandbox.ts';
import { toToolOutput, type ToolOutput, type ToolOutputOptions } from './tool-output.ts';
import type { Decisions, PendingCall, RunOptions, RunResult } from './types.ts';
import { pack } from './values.ts';

export interface CodeToolInput {
  code: string;
  retryOf?: string | null;
}

export interface CodeToolOptions<Context = unknown>
  extends
    Pick<RunOptions, 'functions' | 'caps' | 'approval' | 'onLog' | 'onCall'>,
    ToolOutputOptions {
  sandbox: Sandbox;
  /** `run` by default. */
  name?: string;
  /** In place of the usual text. `{{types}}` in it becomes the declarations. */
  description?: string;
  /** Whose runs these are, or a function that reads that from each call's context. */
  tenant?: string | ((context: Context) => string);
  /** A session in which programs share their variables, or a function that names one likewise. */
  session?: string | ((context: Context) => string);
  /** Gets each whole run result. */
  onResult?(result: RunResult): void | Promise<void>;
}

export interface CodeCallOptions<Context = unknown> {
  context?: Context;
  signal?: AbortSignal;
}

/** A gated call as JSON, fit to be stored with a framework's state. */
export interface WaitingCall extends Pick<PendingCall, 'callId' | 'fn' | 'target'> {
  /** Exact: a value that JSON lacks has the tags of docs/values.md. */
  input: unknown;
  /** The call as text for a person. */
  display: string;
}

export interface CodeToolOutput extends ToolOutput {
  /** The calls that wait for a person. Ask about them, and then call `resume`. */
  pending?: WaitingCall[];
}

const OPTION_KEYS = new Set([
  ...['sandbox', 'name', 'description', 'tenant', 'session', 'maxChars', 'onResult'],
  ...['functions', 'caps', 'approval', 'onLog', 'onCall'],
]);

const usualDescription = (
  hasSession: boolean,
): string => `Runs a JavaScript or TypeScript program in a sandbox and gives you its value.
Write the body of an async function: await the functions below, and return only what you need.
${hasSession ? 'Top-level variables are kept' : 'Nothing is kept'} from one program to the next.

{{types}}`;

/** How many ids of failed runs a tool without a tenant remembers. */
const MAX_ISSUED_IDS = 1000;

function toWaitingCall({ callId, fn, target, input: given }: PendingCall): WaitingCall {
  const { value: input = null } = pack(given, {});
  return { callId, fn, ...(target && { target }), input, display: displayCall(fn, input) };
}

const unknownRun = (runId: string): ToolOutput => ({
  ok: false,
  error: `UnknownRun: there is no failed run ${JSON.stringify(runId)}. Leave retryOf out.`,
});

export class CodeTool<Context = unknown> {
  readonly name: string;
  readonly description: string;
  /** The JSON Schema of `execute`'s input. */
  readonly schema = {
    type: 'object' as const,
    properties: {
      code: { type: 'string' as const, description: 'The program.' },
      retryOf: {
        type: 'string' as const,
        description: 'The runId of a failed run. Its writes are not sent again.',
      },
    },
    required: ['code'],
    additionalProperties: false as const,
  };
  readonly functions: Functions;
  readonly #options: CodeToolOptions<Context>;
  /** Without a tenant, the only ids that a model may retry: any other could be another user's. */
  readonly #issuedIds = new Set<string>();

  constructor(options: CodeToolOptions<Context>) {
    checkKeys(options, OPTION_KEYS, 'InvalidConfig', "a code tool's options");
    const { sandbox, name = 'run', tenant, session } = options;
    const { description = usualDescription(session !== undefined) } = options;
    this.#options = options;
    this.functions = defineFunctions(options.functions);
    const types = sandbox.describe(this.functions, typeof tenant === 'function' ? {} : { tenant });
    this.name = name;
    this.description = description.replaceAll('{{types}}', () => types);
  }

  /** Runs what the model wrote. With an `idempotencyKey`, a repeat of the call runs nothing. */
  async execute(
    input: CodeToolInput,
    call: CodeCallOptions<Context> & { idempotencyKey?: string } = {},
  ): Promise<CodeToolOutput> {
    const { sandbox, caps } = this.#options;
    const shared = this.#runOptions(call);
    // Models fill an optional field with '' or null.
    const retryOf = input.retryOf || undefined;
    if (retryOf && shared.tenant === undefined && !this.#issuedIds.has(retryOf)) {
      return unknownRun(retryOf);
    }
    const { idempotencyKey, context } = call;
    const session = this.#nameFor('session', context as Context);
    const run = {
      ...shared,
      code: input.code,
      caps,
      retryOf,
      idempotencyKey,
      session,
      clone: false,
    };
    return sandbox.run(run).then(
      (result) => this.#report(result),
      (error: Error) =>
        retryOf && error.name === 'UnknownRun' ? unknownRun(retryOf) : Promise.reject(error),
    );
  }

  /** Continues a run with a person's decisions, in any process. Never offer this to the model. */
  async resume(
    runId: string,
    decisions: Decisions,
    call: CodeCallOptions<Context> = {},
  ): Promise<CodeToolOutput> {
    const options = { ...decisions, ...this.#runOptions(call) };
    return this.#report(await this.#options.sandbox.resume(runId, options));
  }

  #runOptions({ context, signal }: CodeCallOptions<Context>): Omit<RunOptions, 'code'> {
    const { approval = { mode: 'later' }, onLog, onCall } = this.#options;
    const tenant = this.#nameFor('tenant', context as Context);
    return { functions: this.functions, tenant, context, signal, approval, onLog, onCall };
  }

  #nameFor(option: 'tenant' | 'session', context: Context): string | undefined {
    const given = this.#options[option];
    if (typeof given !== 'function') return given;
    const name = given(context);
    if (typeof name === 'string') return name;
    throw new HutchError('InvalidRun', `the code tool's ${option} function gave ${typeof name}`);
  }

  async #report(result: RunResult): Promise<CodeToolOutput> {
    await this.#options.onResult?.(result);
    const output = toToolOutput(result, this.#options);
    if (output.runId && this.#issuedIds.add(output.runId).size > MAX_ISSUED_IDS) {
      const [oldest] = this.#issuedIds;
      this.#issuedIds.delete(oldest);
    }
    if (result.status !== 'pending') return output;
    return { ...output, pending: result.pending.map(toWaitingCall) };
  }
}

export const createCodeTool = <Context = unknown>(
  options: CodeToolOptions<Context>,
): CodeTool<Context> => new CodeTool(options);
