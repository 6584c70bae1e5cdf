/** One tool for the AI SDK (`ai`), with which a model calls many functions from one program. */
import { asSchema, jsonSchema, tool, type Tool, type ToolSet } from 'ai';
import { HutchError } from '../core/errors.ts';
import { defineFunctions } from '../core/functions.ts';
import type { CallContext, FunctionDefinition, FunctionMap } from '../core/functions.ts';
import { toToolOutput, type ToolOutput } from '../core/tool-output.ts';
import type { Sandbox } from '../core/sandbox.ts';
import type { JsonSchema } from '../core/schema.ts';
import type { RunOptions, RunResult } from '../core/types.ts';

export interface CodeToolInput {
  code: string;
  retryOf?: string;
}

export interface CodeToolOptions extends Pick<
  RunOptions,
  'functions' | 'caps' | 'approval' | 'onLog' | 'onCall'
> {
  sandbox: Sandbox;
  /** In place of the usual text. `{{types}}` in it becomes the declarations. */
  description?: string;
  /** The most of a result, and of the logs, that the model is shown. 24,000 by default. */
  maxChars?: number;
  /** Gets each whole run result, such as to resume one that is pending. */
  onResult?(result: RunResult): void | Promise<void>;
}

const DESCRIPTION = `Runs a JavaScript or TypeScript program in a sandbox and gives you its value.
Write the body of an async function: await the functions below, and return only what you need.
Nothing is kept from one program to the next.

{{types}}`;

const INPUT_SCHEMA = {
  type: 'object',
  properties: {
    code: { type: 'string', description: 'The program.' },
    retryOf: {
      type: 'string',
      description: 'The runId of a failed run. Its writes are not sent again.',
    },
  },
  required: ['code'],
  additionalProperties: false,
} as const;

export async function createCodeTool(
  options: CodeToolOptions,
): Promise<Tool<CodeToolInput, ToolOutput>> {
  const { sandbox, description = DESCRIPTION, maxChars, onResult, ...shared } = options;
  const functions = defineFunctions(shared.functions);
  const types = sandbox.describe(functions);
  return tool({
    description: description.replaceAll('{{types}}', () => types),
    inputSchema: jsonSchema<CodeToolInput>(JSON.parse(JSON.stringify(INPUT_SCHEMA))),
    async execute({ code, retryOf }, { abortSignal: signal }) {
      const run = { ...shared, functions, code, signal, clone: false };
      // Models fill an optional field with '' or null.
      const result = await sandbox.run(retryOf ? { ...run, retryOf } : run);
      await onResult?.(result);
      return toToolOutput(result, { maxChars });
    },
  });
}

async function lastOf(outcome: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(outcome))) return outcome;
  let last: unknown;
  for await (last of outcome as AsyncIterable<unknown>);
  return last;
}

async function fromTool(name: string, source: ToolSet[string]): Promise<FunctionDefinition> {
  const { execute, description, needsApproval, outputSchema } = source;
  if (!execute) throw new HutchError('InvalidFunction', `the tool "${name}" has no execute`);
  const schema = asSchema(source.inputSchema);
  return {
    description: typeof description === 'string' ? description : undefined,
    // A predicate cannot be asked before the gate, so it counts as yes.
    approval: Boolean(needsApproval),
    input: (await schema.jsonSchema) as JsonSchema,
    output: outputSchema && ((await asSchema(outputSchema).jsonSchema) as JsonSchema),
    async call(input: unknown, { callId, signal }: CallContext) {
      const verdict = (await schema.validate?.(input)) ?? { success: true, value: input };
      if (!verdict.success) throw verdict.error;
      const context = { toolCallId: callId, messages: [], abortSignal: signal, context: undefined };
      return lastOf(await execute(verdict.value, context));
    },
  };
}

/** An application's AI SDK tools as host functions, under `sdk.<namespace>`. */
export async function fromTools(tools: ToolSet, namespace = 'tools'): Promise<FunctionMap> {
  const functions: Record<string, FunctionDefinition> = {};
  for (const [name, source] of Object.entries(tools)) {
    functions[`${namespace}.${name}`] = await fromTool(name, source);
  }
  return functions;
}
