/** AI SDK tools as host functions, each with its schema, its guards and its `toModelOutput`. */
import { asSchema, type ModelMessage, type Schema as AiSchema, type ToolSet } from 'ai';
import { HutchError, checkKeys } from '../../core/errors.ts';
import type { FunctionDefinition, FunctionMap, GateContext } from '../../core/functions.ts';
import type { JsonSchema, Schema } from '../../core/schema.ts';
import { DEFAULT_NAMESPACE, refusal, requireGuard } from '../approvals.ts';

type AnyTool = ToolSet[string];

/** What the AI SDK gives a tool beside its input. Host functions get it as their `context`. */
export interface ToolCallOptions {
  toolCallId: string;
  messages: ModelMessage[];
  abortSignal?: AbortSignal;
  /** In AI SDK 7, the code tool's entry of `toolsContext`. */
  context?: unknown;
  /** In AI SDK 6. */
  experimental_context?: unknown;
}

/** The settings of `generateText` that a tool cannot see for itself. */
export interface Guards {
  toolApproval?: object;
  toolsContext?: object;
  runtimeContext?: unknown;
}

export interface FromToolsOptions extends Guards {
  /** As for `generateText`, whose own never sees a program's calls. `{}` if you have none. */
  toolApproval: object;
  namespace?: string;
}

const OPTION_KEYS = new Set(['namespace', 'toolApproval', 'toolsContext', 'runtimeContext']);

const ownValue = (object: object | undefined, key: string): unknown =>
  object && Object.hasOwn(object, key) ? (object as Record<string, unknown>)[key] : undefined;

async function lastOf(outcome: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(outcome))) return outcome;
  let last: unknown;
  for await (last of outcome as AsyncIterable<unknown>);
  return last;
}

/** As a Standard Schema if it can validate, so that a guard sees the input that `execute` will. */
async function toInputSchema({ jsonSchema, validate }: AiSchema): Promise<Schema> {
  const json = (await jsonSchema) as Exclude<JsonSchema, boolean>;
  if (!validate) return json;
  return {
    '~standard': {
      jsonSchema: { input: () => json, output: () => json },
      async validate(input) {
        const verdict = await validate(input);
        if (verdict.success) return { value: verdict.value };
        const { issues } = Object(verdict.error.cause ?? verdict.error);
        return { issues: Array.isArray(issues) ? issues : [{ message: verdict.error.message }] };
      },
    },
  };
}

class GuardedTool {
  readonly #name: string;
  readonly #tool: AnyTool;
  readonly #tools: ToolSet;
  readonly #guards: Guards;

  constructor(name: string, tools: ToolSet, guards: Guards) {
    this.#name = name;
    this.#tool = tools[name];
    this.#tools = tools;
    this.#guards = guards;
  }

  async define(): Promise<FunctionDefinition> {
    const { execute, inputSchema, outputSchema, toModelOutput, needsApproval } = this.#tool;
    if (!execute)
      throw new HutchError('InvalidFunction', `the tool "${this.#name}" has no execute`);
    const showsOutput = outputSchema && !toModelOutput;
    const isConditional = this.#policy != null || typeof needsApproval === 'function';
    return {
      description: this.#describe(),
      approval: isConditional ? (input, gate) => this.#needsPerson(input, gate) : needsApproval,
      input: await toInputSchema(asSchema(inputSchema)),
      output: showsOutput ? ((await asSchema(outputSchema).jsonSchema) as JsonSchema) : undefined,
      call: (input: unknown, call: GateContext) => this.#call(input, call),
    };
  }

  /** What `toolApproval` has for this tool. It takes the place of the tool's `needsApproval`. */
  get #policy(): unknown {
    const { toolApproval } = this.#guards;
    return typeof toolApproval === 'function' ? toolApproval : ownValue(toolApproval, this.#name);
  }

  #describe(): string | undefined {
    const { description } = this.#tool;
    if (typeof description !== 'function') return description;
    try {
      return description({ context: ownValue(this.#guards.toolsContext, this.#name) });
    } catch (error) {
      // Without `toolsContext`, no context is known until a call is made.
      if (this.#guards.toolsContext) throw error;
    }
  }

  async #optionsFor({
    context: given,
    callId,
    signal,
  }: GateContext): Promise<Required<ToolCallOptions>> {
    const isFromAi = 'toolCallId' in Object(given);
    const outer = isFromAi
      ? (given as ToolCallOptions)
      : { context: given, experimental_context: given };
    const { toolsContext } = this.#guards;
    const context = toolsContext ? ownValue(toolsContext, this.#name) : outer.context;
    const { contextSchema } = this.#tool;
    const verdict = contextSchema && (await asSchema(contextSchema).validate?.(context));
    if (verdict && !verdict.success)
      throw new TypeError(`the context of ${this.#name} is not valid`);
    const own = {
      toolCallId: callId,
      abortSignal: signal,
      context: verdict ? verdict.value : context,
    };
    return { messages: [], experimental_context: undefined, ...outer, ...own };
  }

  async #askPolicy(
    input: unknown,
    options: ToolCallOptions,
  ): Promise<{ type?: string; reason?: string }> {
    const { toolCallId, messages, context: toolContext } = options;
    const { toolApproval, toolsContext = {}, runtimeContext } = this.#guards;
    let status = this.#policy;
    if (typeof toolApproval === 'function') {
      const toolCall = { type: 'tool-call', toolCallId, toolName: this.#name, input };
      status = await toolApproval({
        toolCall,
        tools: this.#tools,
        toolsContext,
        messages,
        runtimeContext,
      });
    } else if (typeof status === 'function') {
      status = await status(input, { toolCallId, messages, toolContext, runtimeContext });
    }
    return typeof status === 'object' && status
      ? status
      : { type: String(status ?? 'not-applicable') };
  }

  /** A call that the policy denies needs no person: `#call` refuses it. */
  async #needsPerson(input: unknown, gate: GateContext): Promise<boolean> {
    const options = await this.#optionsFor(gate);
    if (this.#policy == null) {
      const ask = this.#tool.needsApproval as (input: unknown, options: object) => unknown;
      return Boolean(await ask(input, options));
    }
    const { type = '' } = await this.#askPolicy(input, options);
    return !['not-applicable', 'approved', 'denied'].includes(type);
  }

  async #call(input: unknown, call: GateContext): Promise<unknown> {
    const options = await this.#optionsFor(call);
    const { type, reason } = await this.#askPolicy(input, options);
    if (type === 'denied') throw refusal(reason ?? `toolApproval denies ${this.#name}`);
    const output = await lastOf(await this.#tool.execute!(input as never, options));
    const { toolCallId } = options;
    const shown = await this.#tool.toModelOutput?.({ toolCallId, input: input as never, output });
    if (!shown) return output;
    if (shown.type === 'execution-denied') throw refusal(shown.reason ?? 'the call was denied');
    if (shown.type === 'error-text') throw new Error(shown.value);
    if (shown.type === 'error-json') throw new Error(JSON.stringify(shown.value));
    return shown.value;
  }
}

/** An application's AI SDK tools as host functions, under `sdk.<namespace>`. */
export async function fromTools(tools: ToolSet, options: FromToolsOptions): Promise<FunctionMap> {
  requireGuard(options, 'toolApproval');
  checkKeys(options, OPTION_KEYS, 'InvalidConfig', 'the options of fromTools');
  const { namespace = DEFAULT_NAMESPACE, ...guards } = options;
  const functions: Record<string, FunctionDefinition> = {};
  for (const name of Object.keys(tools)) {
    functions[`${namespace}.${name}`] = await new GuardedTool(name, tools, guards).define();
  }
  return functions;
}
