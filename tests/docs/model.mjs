// Stands in for a language model in docs/sdk.md: writes one program, then reports its result.
import { MockLanguageModelV3 } from 'ai/test';

const code = 'await tools.celsius({ city: "Rome" }) - await tools.celsius({ city: "Oslo" })';

function replyTo({ role, content }) {
  return role === 'tool'
    ? { type: 'text', text: `${content[0].output.value.result} degrees` }
    : { type: 'tool-call', toolCallId: '1', toolName: 'run', input: JSON.stringify({ code }) };
}

export const model = new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const reply = replyTo(prompt.at(-1));
    return {
      content: [reply],
      finishReason: { unified: reply.type === 'text' ? 'stop' : 'tool-calls' },
      usage: { inputTokens: { total: 1 }, outputTokens: { total: 1 } },
      warnings: [],
    };
  },
});
