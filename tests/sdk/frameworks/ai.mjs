// The refund agent on the AI SDK. agents.test.mjs says what `takeTurn` takes and gives.
import { generateText, stepCountIs, streamText, tool } from 'ai';
import { MockLanguageModelV3, convertArrayToReadableStream } from 'ai/test';
import { withCodeTool } from 'hutch/ai';
import { z } from 'zod';

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

/** Writes `code`, and then repeats its result. It fails if it is shown anything else. */
export function scriptedModel(code) {
  function reply({ prompt, tools }) {
    const [call, result, ...more] = prompt.slice(1).flatMap(({ content }) => content);
    if (more.length || tools.length > 1) throw new Error(`the model saw ${JSON.stringify(prompt)}`);
    const part = call
      ? { type: 'text', text: JSON.stringify(result.output.value) }
      : { type: 'tool-call', toolCallId: '1', toolName: 'run', input: JSON.stringify({ code }) };
    return { part, finishReason: { unified: call ? 'stop' : 'tool-calls' }, usage };
  }
  return new MockLanguageModelV3({
    async doGenerate(params) {
      const { part, ...end } = reply(params);
      return { content: [part], ...end, warnings: [] };
    },
    async doStream(params) {
      const { part, ...end } = reply(params);
      const text = ['start', 'delta', 'end'].map((kind) => ({
        type: `text-${kind}`,
        id: '1',
        delta: part.text,
      }));
      const parts = [...(part.text ? text : [part]), { type: 'finish', ...end }];
      return { stream: convertArrayToReadableStream(parts) };
    },
  });
}

export async function takeTurn({ sandbox, code, refund, state, answers, streams }) {
  const tools = {
    refund: tool({
      inputSchema: z.object({ amount: z.number() }),
      needsApproval: ({ amount }) => amount > 100,
      execute: refund,
    }),
  };
  const { messages = [{ role: 'user', content: 'Refund.' }], ids } = JSON.parse(state ?? '{}');
  if (answers) {
    const type = 'tool-approval-response';
    messages.push({
      role: 'tool',
      content: answers.map((answer, n) => ({ type, approvalId: ids[n], ...answer })),
    });
  }
  const settings = await withCodeTool(
    { model: scriptedModel(code), tools },
    { sandbox, tenant: 'ada' },
  );
  const result = await (streams ? streamText : generateText)({
    ...settings,
    messages,
    stopWhen: stepCountIs(9),
  });
  const requests = (await result.content).filter(({ type }) => type === 'tool-approval-request');
  if (!requests.length) return { output: JSON.parse(await result.text) };
  messages.push(...((await result.responseMessages) ?? (await result.response).messages));
  return {
    asked: requests.map(({ toolCall }) => [toolCall.toolName, toolCall.input]),
    state: JSON.stringify({ messages, ids: requests.map(({ approvalId }) => approvalId) }),
  };
}
