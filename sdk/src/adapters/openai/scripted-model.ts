/** A `Model` of the OpenAI Agents SDK whose replies come from a function, and not from a provider. */
import { Usage, type AgentInputItem, type AgentOutputItem, type Model } from '@openai/agents';

export const functionCall = (callId: string, name: string, args: unknown): AgentOutputItem => ({
  type: 'function_call',
  callId,
  name,
  arguments: JSON.stringify(args),
  status: 'completed',
});

export const finalMessage = (text: string): AgentOutputItem => ({
  type: 'message',
  role: 'assistant',
  status: 'completed',
  content: [{ type: 'output_text', text }],
});

export function scriptedModel(reply: (items: AgentInputItem[]) => AgentOutputItem[]): Model {
  return {
    async getResponse({ input }) {
      const items = typeof input === 'string' ? [{ role: 'user' as const, content: input }] : input;
      return { usage: new Usage(), output: reply(items) };
    },
    getStreamedResponse() {
      throw new Error("the code tool's own agent does not stream");
    },
  };
}
