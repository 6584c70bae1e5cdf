/** The code tool for LangChain and LangGraph, in which a gated call is an `interrupt`. */
import { tool, type StructuredToolInterface, type ToolRunnableConfig } from '@langchain/core/tools';
import { toJsonSchema } from '@langchain/core/utils/json_schema';
import { interrupt, task } from '@langchain/langgraph';
import {
  CodeTool,
  type CodeToolInput,
  type CodeToolOutput,
  type WaitingCall,
} from '../core/code-tool.ts';
import type { CodeToolOptions as NeutralOptions } from '../core/code-tool.ts';
import { HutchError, checkKeys } from '../core/errors.ts';
import type { FunctionDefinition, FunctionMap, GateContext } from '../core/functions.ts';
import { ApprovalNames, DEFAULT_NAMESPACE, requireGuard, resumeWith } from './approvals.ts';
import type { CallAnswer } from './approvals.ts';

/** What LangChain gives a tool beside its input. Host functions get it as their `context`. */
export type ToolConfig = ToolRunnableConfig & { state?: unknown };

export type CodeToolOptions = Omit<NeutralOptions<ToolConfig>, 'approval'>;

/** An entry of `humanInTheLoopMiddleware`'s `interruptOn`. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- LangChain's request for a tool call
type InterruptRule = boolean | { allowedDecisions?: string[]; when?(request: any): unknown };

export interface FromToolsOptions {
  namespace?: string;
  /** The tools that need approval, as for `humanInTheLoopMiddleware`. `{}` if none does. */
  interruptOn: Record<string, InterruptRule>;
}

const OPTION_KEYS = new Set(['namespace', 'interruptOn']);

/** Interrupts the graph with the request, and reads the response, of `humanInTheLoopMiddleware`. */
function askPerson(pending: WaitingCall[], names: ApprovalNames): CallAnswer[] {
  const actionRequests = pending.map((call) => ({
    ...names.present(call),
    description: call.target ? `${call.display}, on ${call.target}` : call.display,
  }));
  const reviewConfigs = actionRequests.map(({ name }) => ({
    actionName: name,
    allowedDecisions: ['approve', 'reject'],
  }));
  const { decisions } = Object(interrupt({ actionRequests, reviewConfigs }));
  return pending.map(({ callId }, index) => {
    const { type, message } = Object(decisions?.[index]);
    return { callId, approved: type === 'approve', reason: message };
  });
}

/** The same each time that LangGraph enters this tool call. The namespace holds its task's id. */
async function idempotencyKeyOf({
  configurable = {},
  toolCall,
}: ToolConfig): Promise<string | undefined> {
  const { thread_id: thread, checkpoint_ns: namespace } = configurable;
  if (thread === undefined || !toolCall?.id) return undefined;
  const text = new TextEncoder().encode(JSON.stringify([thread, namespace, toolCall.id]));
  return btoa(String.fromCharCode(...new Uint8Array(await crypto.subtle.digest('SHA-256', text))));
}

type Checkpointed = <T>(name: string, work: () => Promise<T>) => Promise<T>;

/**
 * After an interrupt, LangGraph runs the tool again from its start, and hands out the answers so far
 * in order. Each step is therefore a task, whose stored result is used in place of running it again.
 * Otherwise the answer about one call would be applied to the call that the run waits for by now.
 */
async function runProgram(
  codeTool: CodeTool<ToolConfig>,
  names: ApprovalNames,
  input: CodeToolInput,
  config: ToolConfig,
  step: Checkpointed,
): Promise<CodeToolOutput> {
  const call = { context: config, signal: config.signal };
  let output = await step('hutch_run', async () =>
    codeTool.execute(input, { ...call, idempotencyKey: await idempotencyKeyOf(config) }),
  );
  while (output.pending) {
    const { runId = '', pending } = output;
    const answers = askPerson(pending, names);
    output = await step('hutch_resume', () => resumeWith(codeTool, runId, answers, call));
  }
  return output;
}

export function createCodeTool(options: CodeToolOptions): StructuredToolInterface {
  const codeTool = new CodeTool<ToolConfig>(options);
  const names = new ApprovalNames(codeTool.functions, []);
  const { name, description, schema } = codeTool;
  async function run(input: unknown, config: ToolConfig): Promise<string> {
    const isInThread = config.configurable?.checkpoint_ns !== undefined;
    const step: Checkpointed = isInThread
      ? async (id, work) => task(id, work)()
      : (_, work) => work();
    // A task of its own keeps this call's answers apart from those of other calls in the same node.
    const output = await step(`hutch_program_${config.toolCall?.id}`.replace(/\W/g, '_'), () =>
      runProgram(codeTool, names, input as CodeToolInput, config, step),
    );
    return JSON.stringify(output);
  }
  return tool(run, { name, description, schema });
}

/** The config for a tool that a program calls. `context` is the code tool's config, or the caller's. */
function configFor({ context, signal }: GateContext): ToolConfig {
  if (!('configurable' in Object(context))) return { context, signal };
  const { configurable = {}, ...outer } = context as ToolConfig;
  // Without LangGraph's own keys, the tool's `interrupt` fails and cannot take another's answer.
  const own = Object.entries(configurable).filter(([key]) => !key.startsWith('__pregel'));
  return {
    ...outer,
    configurable: Object.fromEntries(own),
    signal,
    toolCall: undefined,
    runId: undefined,
  };
}

function define(
  source: StructuredToolInterface,
  rule: InterruptRule | undefined,
): FunctionDefinition {
  const when = typeof rule === 'object' ? rule.when : undefined;
  async function needsPerson(args: unknown, gate: GateContext): Promise<boolean> {
    const runtime = configFor(gate);
    const toolCall = { type: 'tool_call', id: gate.callId, name: source.name, args };
    return Boolean(await when!({ toolCall, tool: source, state: runtime.state, runtime }));
  }
  const canBeApproved =
    typeof rule !== 'object' || rule.allowedDecisions?.includes('approve') !== false;
  if (!canBeApproved) {
    throw new HutchError(
      'InvalidFunction',
      `a program's call of "${source.name}" can only be approved or rejected`,
    );
  }
  return {
    description: source.description,
    input: { ...toJsonSchema(source.schema, { io: 'input' }) },
    approval: when ? needsPerson : Boolean(rule),
    call: (input: unknown, call: GateContext) => source.invoke(input ?? {}, configFor(call)),
  };
}

/** An application's LangChain tools as host functions, under `sdk.<namespace>`. */
export function fromTools(
  tools: StructuredToolInterface[],
  options: FromToolsOptions,
): FunctionMap {
  requireGuard(options, 'interruptOn');
  checkKeys(options, OPTION_KEYS, 'InvalidConfig', 'the options of fromTools');
  const { namespace = DEFAULT_NAMESPACE, interruptOn } = options;
  // A misspelt name would leave its tool unguarded.
  checkKeys(interruptOn, new Set(tools.map(({ name }) => name)), 'InvalidConfig', 'interruptOn');
  const rules = new Map(Object.entries(interruptOn));
  return Object.fromEntries(
    tools.map((each) => [`${namespace}.${each.name}`, define(each, rules.get(each.name))]),
  );
}
