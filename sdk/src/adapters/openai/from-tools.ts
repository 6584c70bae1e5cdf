/**
 * Tools of the OpenAI Agents SDK as host functions. Each call goes through that SDK's own Runner,
 * which alone applies a tool's parser, `isEnabled`, guardrails and timeout as a direct call would.
 */
import {
  Agent,
  RunContext,
  Runner,
  ToolCallError,
  ToolGuardrailFunctionOutputFactory,
  ToolInputGuardrailTripwireTriggered,
  ToolOutputGuardrailTripwireTriggered,
  defineToolInputGuardrail,
  type FunctionTool,
  type Tool,
} from '@openai/agents';
import { HutchError, checkKeys } from '../../core/errors.ts';
import type { FunctionDefinition, FunctionMap, GateContext } from '../../core/functions.ts';
import { DEFAULT_NAMESPACE, refusal } from '../approvals.ts';
import { finalMessage, functionCall, scriptedModel } from './scripted-model.ts';

/** What ends the program that runs under each context, so that it cannot catch a tripwire. */
export const programStoppers = new WeakMap<object, AbortController>();

interface Options {
  namespace?: string;
}

const OPTION_KEYS = new Set(['namespace']);

/** The Agents SDK turns a tool's exception into this result, which a program would take for data. */
const DEFAULT_ERROR_TEXT = 'An error occurred while running the tool.';

const STOP_BEFORE_EXECUTE = defineToolInputGuardrail({
  name: 'only asks about approval',
  run: async () => ToolGuardrailFunctionOutputFactory.rejectContent('not run'),
});

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- tools differ in all three
type AnyTool = FunctionTool<any, any, any>;

function runOnce(tool: AnyTool, input: unknown, call: GateContext): ReturnType<Runner['run']> {
  const { context, callId, signal } = call;
  const model = scriptedModel((items) =>
    items.length === 1 ? [functionCall(callId, tool.name, input ?? {})] : [finalMessage('')],
  );
  const tools = [{ ...tool, deferLoading: false, allowedCallers: undefined }];
  const runner = new Runner({ tracingDisabled: true });
  return runner.run(new Agent({ name: 'program', model, tools }), 'Call the tool.', {
    context: context instanceof RunContext ? context.context : context,
    signal,
  }) as ReturnType<Runner['run']>;
}

async function needsPerson(tool: AnyTool, input: unknown, gate: GateContext): Promise<boolean> {
  const probe = {
    ...tool,
    // A tool that is switched off now may be on again by the time of its call.
    isEnabled: async (): Promise<boolean> => true,
    inputGuardrails: [STOP_BEFORE_EXECUTE],
    outputSchema: undefined,
  };
  return (await runOnce(probe, input, gate)).interruptions.length > 0;
}

function isEnabled(tool: AnyTool, { context }: GateContext): Promise<boolean> {
  const runContext = context instanceof RunContext ? context : new RunContext(context);
  return tool.isEnabled(runContext, new Agent({ name: 'program' }));
}

function stopAtTripwire(thrown: unknown, { context }: GateContext): never {
  const error = thrown instanceof ToolCallError ? thrown.error : thrown;
  const isTripwire =
    error instanceof ToolInputGuardrailTripwireTriggered ||
    error instanceof ToolOutputGuardrailTripwireTriggered;
  if (isTripwire) programStoppers.get(Object(context))?.abort(error);
  throw error;
}

async function callTool(tool: AnyTool, input: unknown, call: GateContext): Promise<unknown> {
  if (!(await isEnabled(tool, call))) throw refusal(`${tool.name} is not enabled`);
  // hutch has asked the person by now, if that was needed.
  const approved = { ...tool, needsApproval: async () => false };
  const run = await runOnce(approved, input, call).catch((thrown) => stopAtTripwire(thrown, call));
  if (run.interruptions.length) throw refusal(`${tool.name} asked for an approval of its own`);
  for (const { output } of [...run.toolInputGuardrailResults, ...run.toolOutputGuardrailResults]) {
    if (output.behavior.type === 'rejectContent') throw refusal(output.behavior.message);
  }
  const { output } = run.newItems.find((item) => item.type === 'tool_call_output_item')!;
  if (typeof output === 'string' && output.startsWith(DEFAULT_ERROR_TEXT)) throw new Error(output);
  return output;
}

/**
 * `tool()` wraps a boolean `needsApproval` in a function, which only its source tells from a real
 * predicate. If that source changes, every tool is asked at each call, which is slower but safe.
 */
const hasFixedApproval = ({ needsApproval }: AnyTool): boolean =>
  needsApproval.length === 0 &&
  String(needsApproval).includes("typeof options.needsApproval === 'boolean'");

async function define(tool: Tool): Promise<FunctionDefinition> {
  if (tool.type !== 'function' || tool.allowedCallers?.includes('programmatic') === false) {
    const message = `a program cannot call the tool "${tool.name}": give it to the agent itself`;
    throw new HutchError('InvalidFunction', message);
  }
  return {
    description: tool.description,
    input: { ...tool.parameters },
    output: tool.outputSchema && { ...tool.outputSchema },
    approval: hasFixedApproval(tool)
      ? await tool.needsApproval(new RunContext(), '')
      : (input, gate) => needsPerson(tool, input, gate),
    call: (input: unknown, call: GateContext) => callTool(tool, input, call),
  };
}

/** An application's function tools as host functions, under `sdk.<namespace>`. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- whatever context they take
export async function fromTools(tools: Tool<any>[], options: Options = {}): Promise<FunctionMap> {
  checkKeys(options, OPTION_KEYS, 'InvalidConfig', 'the options of fromTools');
  const { namespace = DEFAULT_NAMESPACE } = options;
  const entries = tools.map(async (tool) => [`${namespace}.${tool.name}`, await define(tool)]);
  return Object.fromEntries(await Promise.all(entries));
}
