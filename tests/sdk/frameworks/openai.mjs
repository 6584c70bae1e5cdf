// The refund agent on the OpenAI Agents SDK. agents.test.mjs says what `takeTurn` takes and gives.
import { Agent, RunState, Usage, run, setTracingDisabled, tool } from '@openai/agents';
import { createCodeTool, fromTools } from 'hutch/openai';
import { z } from 'zod';

setTracingDisabled(true);

/** Calls the code tool with `args`, and then repeats its result. */
export const scriptedModel = (args) => ({
  async getResponse({ input }) {
    const result = input.find(({ type }) => type === 'function_call_result');
    const item = result
      ? {
          type: 'message',
          role: 'assistant',
          content: [{ type: 'output_text', text: result.output.text }],
        }
      : { type: 'function_call', callId: '1', name: 'run', arguments: JSON.stringify(args) };
    return { usage: new Usage(), output: [{ ...item, status: 'completed' }] };
  },
});

export async function takeTurn({ sandbox, code, refund: execute, state, answers }) {
  const refund = tool({
    name: 'refund',
    description: 'Refunds an order.',
    parameters: z.object({ amount: z.number() }),
    needsApproval: async (_, { amount }) => amount > 100,
    execute,
  });
  const functions = await fromTools([refund]);
  const tools = [createCodeTool({ sandbox, functions, tenant: ({ context }) => context.user })];
  const agent = new Agent({
    name: 'support',
    model: scriptedModel({ code, retryOf: null }),
    tools,
  });
  const input = state ? await RunState.fromString(agent, state) : 'Refund.';
  for (const [n, item] of (state ? input.getInterruptions() : []).entries()) {
    if (answers[n].approved) input.approve(item);
    else input.reject(item, { message: answers[n].reason });
  }
  const result = await run(agent, input, state ? {} : { context: { user: 'ada' } });
  if (!result.interruptions.length) return { output: JSON.parse(result.finalOutput) };
  return {
    asked: result.interruptions.map((item) => [item.name, JSON.parse(item.arguments)]),
    state: result.state.toString(),
  };
}
