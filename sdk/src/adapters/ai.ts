/** The code tool for the AI SDK (`ai`), with which a model calls many functions from one program. */
import { gateway, jsonSchema, tool, wrapLanguageModel } from 'ai';
import type { LanguageModel, Tool, ToolSet } from 'ai';
import { CodeTool, type CodeToolInput, type CodeToolOutput } from '../core/code-tool.ts';
import type { CodeToolOptions as NeutralOptions } from '../core/code-tool.ts';
import { HutchError } from '../core/errors.ts';
import type { FunctionMap } from '../core/functions.ts';
import type { ToolOutput } from '../core/tool-output.ts';
import { ApprovalSteps } from './ai/approval-steps.ts';
import { RESUME_TOOL } from './ai/conversation.ts';
import { fromTools, type Guards, type ToolCallOptions } from './ai/from-tools.ts';
import { ApprovalNames } from './approvals.ts';

export { fromTools, type FromToolsOptions, type ToolCallOptions } from './ai/from-tools.ts';
export type { CodeToolInput };
export type CodeToolOptions = NeutralOptions<ToolCallOptions>;

/** The settings of `generateText`, `streamText` or an agent that `withCodeTool` reads. */
export interface Settings extends Guards {
  model: LanguageModel;
  tools?: ToolSet;
  activeTools?: readonly string[];
}

/** What `withCodeTool` puts in their place. The guards of the tools that remain are still there. */
export type CodeSettings<Given> = Omit<
  Given,
  'model' | 'tools' | 'activeTools' | 'toolApproval' | 'toolsContext'
> & {
  model: LanguageModel;
  tools: ToolSet;
};

function toAiTool(
  codeTool: CodeTool<ToolCallOptions>,
  finish: (output: CodeToolOutput) => ToolOutput,
): Tool<CodeToolInput, ToolOutput> {
  return tool({
    description: codeTool.description,
    inputSchema: jsonSchema<CodeToolInput>(codeTool.schema),
    execute: async (input, options) =>
      finish(await codeTool.execute(input, { context: options, signal: options.abortSignal })),
  });
}

/** The tool alone, in which a gated call follows the `approval` option. See `withCodeTool` too. */
export async function createCodeTool(
  options: CodeToolOptions,
): Promise<Tool<CodeToolInput, ToolOutput>> {
  const codeTool = new CodeTool({ ...options, approval: options.approval ?? { mode: 'deny' } });
  return toAiTool(codeTool, (output) => (delete output.pending, output));
}

/** The tools that a program can call, and those that stay with the model since they do not run here. */
function divideTools({ tools = {}, activeTools }: Settings): [inner: ToolSet, direct: ToolSet] {
  const [inner, direct]: ToolSet[] = [{}, {}];
  for (const [name, each] of Object.entries(tools)) {
    if (activeTools && !activeTools.includes(name)) continue;
    (each.execute && each.type !== 'provider' ? inner : direct)[name] = each;
  }
  return [inner, direct];
}

/** The caller's `toolApproval` now governs only the direct tools. */
function toolApprovalFor(given: object | undefined, direct: ToolSet, asked: string[]): object {
  return (options: { toolCall: { toolName: string } }): unknown => {
    const { toolName } = options.toolCall;
    if (asked.includes(toolName)) return 'user-approval';
    return Object.hasOwn(direct, toolName)
      ? (given as (options: object) => unknown)(options)
      : undefined;
  };
}

/**
 * Turns the settings of a call with ordinary tools into those of a call with the code tool. A gated
 * call inside a program then becomes a `tool-approval-request` for that tool, with its arguments.
 */
export async function withCodeTool<Given extends Settings>(
  settings: Given,
  options: Omit<CodeToolOptions, 'functions' | 'approval'> & { functions?: FunctionMap },
): Promise<CodeSettings<Given>> {
  const { model, toolsContext, runtimeContext } = settings;
  const toolApproval = settings.toolApproval ?? {};
  const [inner, direct] = divideTools(settings);
  const converted = await fromTools(inner, { toolApproval, toolsContext, runtimeContext });
  const codeTool = new CodeTool({ ...options, functions: { ...options.functions, ...converted } });
  if (Object.hasOwn(direct, codeTool.name)) {
    throw new HutchError('InvalidConfig', `a tool is named ${codeTool.name} already: set name`);
  }
  const taken = [codeTool.name, RESUME_TOOL, ...Object.keys(direct)];
  const names = new ApprovalNames(codeTool.functions, taken);
  const steps = new ApprovalSteps(codeTool, names);
  const provider = globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway;
  const ownContext = Object(toolsContext)[codeTool.name];
  const added = [...names.all, RESUME_TOOL];
  return {
    ...settings,
    model: wrapLanguageModel({
      model: typeof model === 'string' ? provider.languageModel(model) : model,
      middleware: steps.middleware,
    }),
    tools: { ...direct, ...steps.tools, [codeTool.name]: toAiTool(codeTool, (output) => output) },
    activeTools: undefined,
    toolApproval:
      typeof toolApproval === 'function'
        ? toolApprovalFor(toolApproval, direct, names.all)
        : Object.fromEntries(
            Object.entries(toolApproval).filter(([name]) => !added.includes(name)),
          ),
    // A resumed program is to have the same context as when it began.
    toolsContext: {
      ...toolsContext,
      ...Object.fromEntries(added.map((name) => [name, ownContext])),
    },
  };
}
