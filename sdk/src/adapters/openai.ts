/**
 * The code tool for the OpenAI Agents SDK. There a tool can interrupt a run only if it is an agent,
 * so this one is: a scripted agent that runs the program, and calls a tool for each gated call.
 */
import {
  Agent,
  tool,
  type AgentInputItem,
  type AgentOutputItem,
  type RunContext,
  type Tool,
} from '@openai/agents';
import { CodeTool, type CodeToolInput, type CodeToolOutput } from '../core/code-tool.ts';
import type { CodeToolOptions as NeutralOptions } from '../core/code-tool.ts';
import { randomHex } from '../core/json.ts';
import { ApprovalNames, resumeWith, type CallAnswer } from './approvals.ts';
import { programStoppers } from './openai/from-tools.ts';
import { finalMessage, functionCall, scriptedModel } from './openai/scripted-model.ts';

export { fromTools } from './openai/from-tools.ts';
export type CodeToolOptions<Context = unknown> = Omit<
  NeutralOptions<RunContext<Context>>,
  'approval'
>;

/** The arguments of STEP_TOOL: the program to start, or the answers with which to resume it. */
type Step = CodeToolInput | { runId: string; answers: CallAnswer[] };

const STEP_TOOL = 'sandbox_step';
const ANY_ARGUMENTS = {
  type: 'object' as const,
  properties: {},
  required: [],
  additionalProperties: true as const,
};

/** The result of an approved call. A rejected one has the person's message instead. */
const approvalOf = (callId: string | undefined): string => `approved ${callId}`;

/** The text of a message, or of a function's result. */
function textOf(content: unknown): string {
  return typeof content === 'string'
    ? content
    : [content]
        .flat()
        .map((part) => Object(part).text)
        .join('');
}

/** The scripted agent's next reply, from all that has happened in its run. */
function nextItems(items: AgentInputItem[], names: ApprovalNames): AgentOutputItem[] {
  const step = (args: Step): AgentOutputItem[] => [functionCall(randomHex(10), STEP_TOOL, args)];
  const results = items.filter((item) => item.type === 'function_call_result');
  const last = results.findLast(({ name }) => name === STEP_TOOL);
  if (!last) return step(JSON.parse(textOf(Object(items[0]).content)));

  const { runId, pending }: CodeToolOutput = JSON.parse(textOf(last.output));
  if (!runId || !pending) return [finalMessage(textOf(last.output))];
  if (last === results.at(-1)) {
    return pending.map((call) => {
      const { name, args } = names.present(call);
      return functionCall(call.callId, name, args);
    });
  }
  const answers = pending.map(({ callId }): CallAnswer => {
    const text = textOf(results.find((result) => result.callId === callId)?.output);
    return text === approvalOf(callId)
      ? { callId, approved: true }
      : { callId, approved: false, reason: text };
  });
  return step({ runId, answers });
}

function stepTool<Context>(codeTool: CodeTool<RunContext<Context>>): Tool<Context> {
  return tool<typeof ANY_ARGUMENTS, Context>({
    name: STEP_TOOL,
    description: 'Runs a program until it ends or waits.',
    parameters: ANY_ARGUMENTS,
    strict: false,
    errorFunction: null,
    async execute(args, context, details) {
      const step = args as Step;
      const stopper = new AbortController();
      programStoppers.set(context!, stopper);
      const call = {
        context,
        signal: AbortSignal.any([stopper.signal, details?.signal ?? stopper.signal]),
      };
      const output = await ('answers' in step
        ? resumeWith(codeTool, step.runId, step.answers, call)
        : codeTool.execute(step, call));
      if (stopper.signal.aborted) output.error = (stopper.signal.reason as Error).message;
      return JSON.stringify(output);
    },
  });
}

function approvalTool<Context>(name: string): Tool<Context> {
  return tool<typeof ANY_ARGUMENTS, Context>({
    name,
    description: 'Stands for a call that a program wants to make.',
    parameters: ANY_ARGUMENTS,
    strict: false,
    needsApproval: true,
    execute: (_args, _context, details) => approvalOf(details?.toolCall?.callId),
  });
}

/** A gated call inside a program becomes one of the run's `interruptions`, with its arguments. */
export function createCodeTool<Context = unknown>(
  options: CodeToolOptions<Context>,
): Tool<Context> {
  const codeTool = new CodeTool<RunContext<Context>>(options);
  const names = new ApprovalNames(codeTool.functions, [STEP_TOOL], /\W/g);
  const agent = new Agent<Context>({
    name: `${codeTool.name} program`,
    model: scriptedModel((items) => nextItems(items, names)),
    tools: [stepTool(codeTool), ...names.all.map((name) => approvalTool<Context>(name))],
  });
  // A strict schema has no optional keys.
  const { code, retryOf } = codeTool.schema.properties;
  const properties = { code, retryOf: { ...retryOf, type: ['string', 'null'] } };
  return agent.asTool({
    toolName: codeTool.name,
    toolDescription: codeTool.description,
    parameters: { ...codeTool.schema, properties, required: ['code', 'retryOf'] },
    // Only these two keys, or the model could write a step that approves its own calls.
    inputBuilder({ params }) {
      const input = params as CodeToolInput;
      return JSON.stringify({ code: input.code, retryOf: input.retryOf });
    },
    // The run's caps bound how often a program can wait.
    runOptions: { maxTurns: Number.MAX_SAFE_INTEGER },
  });
}
