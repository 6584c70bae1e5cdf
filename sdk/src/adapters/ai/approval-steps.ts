/**
 * The AI SDK asks for approval before a tool runs, and never from inside one. So when a program
 * waits, a middleware answers in the model's place, with a tool call for each gated call.
 */
import { jsonSchema, tool, type LanguageModelMiddleware, type ToolSet } from 'ai';
import type { CodeTool } from '../../core/code-tool.ts';
import { resumeWith, type ApprovalNames } from '../approvals.ts';
import {
  Conversation,
  RESUME_TOOL,
  approvalIdOf,
  resumeIdOf,
  type Message,
} from './conversation.ts';
import type { ToolCallOptions } from './from-tools.ts';

type Params = Parameters<NonNullable<LanguageModelMiddleware['wrapGenerate']>>[0]['params'];

interface AddedCall {
  type: 'tool-call';
  toolCallId: string;
  toolName: string;
  input: string;
}

const END_OF_STEP = {
  finishReason: { unified: 'tool-calls' as const, raw: undefined },
  usage: {
    inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 0, text: 0, reasoning: 0 },
  },
};

function addedCall(toolCallId: string, toolName: string, args: unknown): AddedCall {
  return { type: 'tool-call', toolCallId, toolName, input: JSON.stringify(args) };
}

function streamOf<T>(parts: T[]): ReadableStream<T> {
  return new ReadableStream({
    start(controller) {
      for (const part of parts) controller.enqueue(part);
      controller.close();
    },
  });
}

export class ApprovalSteps {
  readonly #codeTool: CodeTool<ToolCallOptions>;
  readonly #names: ApprovalNames;

  constructor(codeTool: CodeTool<ToolCallOptions>, names: ApprovalNames) {
    this.#codeTool = codeTool;
    this.#names = names;
  }

  /** The tools of the added steps. The model is never shown them. */
  get tools(): ToolSet {
    const inputSchema = jsonSchema<unknown>({});
    const approver = (name: string): ToolSet[string] =>
      tool({
        inputSchema,
        needsApproval: true,
        execute: (input, options) => this.#approve(name, input, options),
      });
    return {
      ...Object.fromEntries(this.#names.all.map((name) => [name, approver(name)])),
      [RESUME_TOOL]: tool({ inputSchema, execute: (_, options) => this.#resume(options) }),
    };
  }

  get middleware(): LanguageModelMiddleware {
    return {
      wrapGenerate: async ({ params, model }) => {
        const content = this.#nextCalls(params);
        if (content.length) return { content, ...END_OF_STEP, warnings: [] };
        return model.doGenerate(this.#forModel(params));
      },
      wrapStream: async ({ params, model }) => {
        const calls = this.#nextCalls(params);
        if (!calls.length) return model.doStream(this.#forModel(params));
        const start = { type: 'stream-start' as const, warnings: [] };
        return { stream: streamOf([start, ...calls, { type: 'finish' as const, ...END_OF_STEP }]) };
      },
    };
  }

  #read(messages: object[]): Conversation {
    return new Conversation(messages as Message[], this.#codeTool.name);
  }

  #nextCalls({ prompt }: Params): AddedCall[] {
    const conversation = this.#read(prompt);
    return conversation.waits.flatMap((wait) => {
      const unasked = wait.pending.filter((call) => !conversation.answerTo(call));
      if (!unasked.length) return addedCall(resumeIdOf(wait), RESUME_TOOL, {});
      return unasked.map((call) => {
        const { name, args } = this.#names.present(call);
        return addedCall(approvalIdOf(call), name, args);
      });
    });
  }

  #forModel(params: Params): Params {
    const hidden = [...this.#names.all, RESUME_TOOL];
    return {
      ...params,
      prompt: this.#read(params.prompt).withoutAddedSteps() as Params['prompt'],
      tools: params.tools?.filter(({ name }) => !hidden.includes(name)),
    };
  }

  /** Approves the gated call that this tool call stands for, if the person saw just that. */
  async #approve(name: string, args: unknown, options: ToolCallOptions): Promise<object> {
    const conversation = this.#read(options.messages);
    if (!conversation.isApproved(options.toolCallId)) {
      throw new Error(`nobody was asked: toolApproval must give 'user-approval' for ${name}`);
    }
    for (const { runId, pending } of conversation.waits) {
      const call = pending.find((each) => approvalIdOf(each) === options.toolCallId);
      if (!call || JSON.stringify(this.#names.present(call)) !== JSON.stringify({ name, args }))
        continue;
      const context = { context: options, signal: options.abortSignal };
      await this.#codeTool.resume(runId, { approve: [call.callId] }, context);
      return { approved: true };
    }
    throw new Error(`${name} can be called only from a program of ${this.#codeTool.name}`);
  }

  /** Delivers the rejections, for which the AI SDK runs no tool, and gives the program's result. */
  async #resume(options: ToolCallOptions): Promise<object> {
    const conversation = this.#read(options.messages);
    const wait = conversation.waits.find((each) => resumeIdOf(each) === options.toolCallId);
    if (!wait) throw new Error('no program waits to be resumed');
    const answers = wait.pending.flatMap((call) => conversation.answerTo(call) ?? []);
    const rejections = answers.filter(({ approved }) => !approved);
    const context = { context: options, signal: options.abortSignal };
    return resumeWith(this.#codeTool, wait.runId, rejections, context);
  }
}
