// The refund agent on LangChain and LangGraph. agents.test.mjs says what `takeTurn` takes and gives.
import v8 from 'node:v8';
import { BaseChatModel } from '@langchain/core/language_models/chat_models';
import { Command, MemorySaver } from '@langchain/langgraph';
import { createCodeTool, fromTools } from 'hutch/langchain';
import { AIMessage, createAgent, tool } from 'langchain';
import { z } from 'zod';

/** Writes `code`, and then repeats its result. */
export class ScriptedModel extends BaseChatModel {
  constructor(code) {
    super({});
    this.code = code;
  }

  _llmType() {
    return 'scripted';
  }

  bindTools() {
    return this;
  }

  async _generate(messages) {
    const last = messages.at(-1);
    const calls = [{ id: '1', name: 'run', args: { code: this.code } }];
    const message = new AIMessage(
      last.type === 'tool' ? last.content : { content: '', tool_calls: calls },
    );
    return { generations: [{ message, text: '' }] };
  }
}

export async function takeTurn({ sandbox, code, refund: execute, state, answers }) {
  const refund = tool(execute, { name: 'refund', schema: z.object({ amount: z.number() }) });
  const when = ({ toolCall }) => toolCall.args.amount > 100;
  const functions = fromTools([refund], { interruptOn: { refund: { when } } });
  const tools = [createCodeTool({ sandbox, functions, tenant: ({ context }) => context.user })];
  const checkpointer = Object.assign(
    new MemorySaver(),
    state && v8.deserialize(Buffer.from(state, 'base64')),
  );
  const agent = createAgent({ model: new ScriptedModel(code), tools, checkpointer });
  const decisions = answers?.map(({ approved, reason }) => ({
    type: approved ? 'approve' : 'reject',
    message: reason,
  }));
  const result = await agent.invoke(
    state ? new Command({ resume: { decisions } }) : { messages: ['Refund.'] },
    { configurable: { thread_id: 'thread' }, context: { user: 'ada' } },
  );
  if (!result.__interrupt__) return { output: JSON.parse(result.messages.at(-1).content) };
  const { storage, writes } = checkpointer;
  return {
    asked: result.__interrupt__[0].value.actionRequests.map(({ name, args }) => [name, args]),
    state: v8.serialize({ storage, writes }).toString('base64'),
  };
}
