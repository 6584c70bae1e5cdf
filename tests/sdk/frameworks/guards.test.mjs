// A framework's tool keeps each of its guards when a program calls it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import * as agents from '@openai/agents';
import {
  Command,
  MemorySaver,
  MessagesAnnotation,
  StateGraph,
  interrupt,
} from '@langchain/langgraph';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { generateText, stepCountIs, tool } from 'ai';
import { build } from 'esbuild';
import * as hutchAi from 'hutch/ai';
import * as hutchLangchain from 'hutch/langchain';
import * as hutchOpenai from 'hutch/openai';
import * as langchain from 'langchain';
import { z } from 'zod';
import { Scratch, program, root } from '../../support/hutch.mjs';
import { openSandbox } from '../support.mjs';
import * as aiAgent from './ai.mjs';
import { ScriptedModel } from './langchain.mjs';
import * as openaiAgent from './openai.mjs';

/** A program that gives the result, or else the error's message, of each of these calls. */
const trying = (...calls) =>
  `return [${calls.map((call) => `await tools.${call}.catch((error) => error.message)`)}]`;

test('the AI SDK', async (t) => {
  const sandbox = await openSandbox(t);
  const inputSchema = z.object({ n: z.coerce.number() });
  const echo = tool({ description: 'Echoes.', inputSchema, execute: ({ n }) => n });
  async function generate(code, settings, extra, options) {
    const model = aiAgent.scriptedModel(code);
    const converted = await hutchAi.withCodeTool({ model, ...settings }, { sandbox, ...options });
    const result = await generateText({
      ...converted,
      prompt: 'Go.',
      stopWhen: stepCountIs(9),
      ...extra,
    });
    const asked = result.content.filter(({ type }) => type === 'tool-approval-request');
    return {
      model,
      asked: asked.map(({ toolCall }) => toolCall),
      ...JSON.parse(result.text || '{}'),
    };
  }

  await t.test('toolApproval holds in each of its forms, in place of needsApproval', async () => {
    const tools = { echo: { ...echo, needsApproval: true } };
    const statusOf = (n) =>
      [undefined, 'approved', { type: 'denied', reason: 'never 2' }, 'user-approval'][n];
    for (const toolApproval of [
      { echo: ({ n }, { runtimeContext }) => statusOf(n + runtimeContext.shift) },
      ({ toolCall }) => statusOf(toolCall.input.n),
    ]) {
      const settings = { tools, toolApproval, runtimeContext: { shift: 0 } };
      const { result } = await generate(
        trying('echo({ n: 0 })', 'echo({ n: "1" })', 'echo({ n: 2 })'),
        settings,
      );
      assert.deepEqual(result, [0, 1, 'never 2']);
      assert.deepEqual((await generate(trying('echo({ n: 3 })'), settings)).asked[0].input, {
        n: 3,
      });
    }
    const fixed = { tools: { echo }, toolApproval: { echo: 'user-approval' } };
    assert.equal((await generate(trying('echo({ n: 0 })'), fixed)).asked[0].toolName, 'echo');
  });

  await t.test('a later toolApproval that asks nobody approves nothing', async () => {
    const settings = { tools: { echo: { ...echo, needsApproval: true } } };
    const { result } = await generate(trying('echo({ n: 1 })'), settings, {
      toolApproval: () => undefined,
    });
    assert.match(result[0], /nobody was asked/);
  });

  await t.test(
    'context, a description as a function, toModelOutput and activeTools hold',
    async () => {
      const account = tool({
        description: ({ context }) => `The account of ${context.user}.`,
        inputSchema: z.object({}),
        contextSchema: z.object({ user: z.string() }),
        execute: (_, { context, messages }) => ({
          user: context.user,
          said: messages[0].content,
          pin: 1234,
        }),
        toModelOutput: ({ output: { user, said } }) => ({ type: 'json', value: { user, said } }),
      });
      const settings = {
        tools: { account, echo },
        activeTools: ['account'],
        toolsContext: { account: { user: 'ada' } },
      };
      const { model, result } = await generate(
        'return [await tools.account({}), Object.keys(tools)]',
        settings,
      );
      assert.deepEqual(result, [{ user: 'ada', said: 'Go.' }, ['account']]);
      assert.match(model.doGenerateCalls[0].tools[0].description, /The account of ada\./);
    },
  );

  await t.test('a function that is no tool is asked about as sandbox_call', async (t) => {
    const wipe = Object.assign(() => {}, { approval: true });
    const own = await openSandbox(t, { modules: { 'ws:disk': { wipe } } });
    const { asked } = await generate(
      'await (await import("ws:disk")).wipe(1)',
      {},
      {},
      { sandbox: own },
    );
    assert.deepEqual(
      [asked[0].toolName, asked[0].input],
      ['sandbox_call', { fn: 'ws:disk.wipe', input: [1] }],
    );
  });

  await t.test('the tool alone rejects a gated call, and cuts a long result', async () => {
    const functions = await hutchAi.fromTools(
      { echo: { ...echo, needsApproval: ({ n }) => n > 1 } },
      { namespace: 'my', toolApproval: {} },
    );
    const run = await hutchAi.createCodeTool({ sandbox, functions, maxChars: 20 });
    const options = { toolCallId: '1', messages: [] };
    assert.equal(
      (await run.execute({ code: 'my.echo({ n: 1 })', retryOf: '' }, options)).result,
      1,
    );
    assert.match(
      (await run.execute({ code: 'my.echo({ n: 2 })' }, options)).error,
      /^ApprovalRejected/,
    );
    assert.match(
      (await run.execute({ code: '"x".repeat(98)' }, options)).result,
      /^"x{19}\n\[cut from 100 /,
    );
  });

  await t.test('fromTools cannot be called without toolApproval, which then holds', async () => {
    for (const options of [undefined, 'my', {}, { toolApproval: null }]) {
      await assert.rejects(hutchAi.fromTools({ echo }, options), /needs your agent's toolApproval/);
    }
    const toolApproval = { echo: 'user-approval' };
    const functions = await hutchAi.fromTools({ echo }, { toolApproval });
    const run = await hutchAi.createCodeTool({ sandbox, functions });
    const options = { toolCallId: '1', messages: [] };
    const { error } = await run.execute({ code: 'tools.echo({ n: 1 })' }, options);
    assert.match(error, /^ApprovalRejected/);
  });

  await t.test('version 6 runs the refund agent too', async (t) => {
    const scratch = new Scratch(t);
    const outfile = scratch.path('agent.mjs');
    fs.symlinkSync(`${root}/node_modules`, scratch.path('node_modules'));
    await build({
      stdin: {
        contents: "export * from './ai.mjs'; export * from 'hutch'",
        resolveDir: import.meta.dirname,
      },
      platform: 'node',
      alias: { ai: 'ai-6' },
      external: ['ai-6', 'zod'],
      absWorkingDir: root,
      bundle: true,
      format: 'esm',
      outfile,
    });
    const { takeTurn, createSandbox } = await import(outfile);
    const sandbox = await createSandbox({ program, store: scratch.path('runs.db') });
    scratch.closeFirst(() => sandbox.dispose());
    const turn = {
      sandbox,
      code: trying('refund({ amount: 5 })', 'refund({ amount: 500 })'),
      refund: ({ amount }) => amount,
    };
    const { state } = await takeTurn(turn);
    assert.deepEqual(
      (await takeTurn({ ...turn, state, answers: [{ approved: true }] })).output.result,
      [5, 500],
    );
  });
});

test('the OpenAI Agents SDK', async (t) => {
  const sandbox = await openSandbox(t);
  const { allow, rejectContent, throwException } = agents.ToolGuardrailFunctionOutputFactory;
  const make = (name, options) =>
    agents.tool({
      name,
      description: '',
      parameters: z.object({ n: z.number() }),
      execute: ({ n }) => n,
      ...options,
    });
  async function runAgent(tools, code, extra) {
    const functions = await hutchOpenai.fromTools(tools);
    const model = openaiAgent.scriptedModel({ code, retryOf: null, ...extra });
    const agent = new agents.Agent({
      name: 'a',
      model,
      tools: [hutchOpenai.createCodeTool({ sandbox, functions })],
    });
    const { interruptions, finalOutput } = await agents.run(agent, 'Go.', {
      context: { user: 'ada' },
    });
    return interruptions.length ? { interruptions } : JSON.parse(finalOutput);
  }

  await t.test('guardrails, isEnabled, context and exceptions hold', async () => {
    const unlessOne = ({ toolCall }) =>
      JSON.parse(toolCall.arguments).n === 1 ? rejectContent('not 1') : allow();
    const tools = [
      make('checked', { inputGuardrails: [{ name: 'in', run: async (data) => unlessOne(data) }] }),
      make('filtered', {
        outputGuardrails: [{ name: 'out', run: async () => rejectContent('hidden') }],
      }),
      make('off', { isEnabled: ({ runContext }) => runContext.context.user !== 'ada' }),
      make('who', { execute: (_, { context }) => ({ user: context.user }) }),
      make('broken', { execute: () => assert.fail() }),
    ];
    const calls = tools.map(({ name }) => `${name}({ n: 1 })`);
    const { result } = await runAgent(tools, trying('checked({ n: 2 })', ...calls));
    assert.deepEqual(result.slice(0, 5), [
      2,
      'not 1',
      'hidden',
      'off is not enabled',
      { user: 'ada' },
    ]);
    assert.equal((await runAgent(tools, 'await tools.broken({ n: 1 })')).ok, false);
  });

  await t.test('a program cannot catch a tripwire', async () => {
    let sent = 0;
    const tools = [
      make('tripped', { inputGuardrails: [{ name: 'wire', run: async () => throwException() }] }),
      make('next', { execute: () => ++sent }),
    ];
    const { ok, error } = await runAgent(tools, trying('tripped({ n: 1 })', 'next({ n: 1 })'));
    assert.deepEqual([ok, error, sent], [false, 'Tool input guardrail triggered: wire', 0]);
  });

  await t.test('needsApproval sees the parsed input, and a fixed one is no predicate', async () => {
    const parameters = z.object({ n: z.string().trim() });
    const trimmed = make('trimmed', {
      parameters,
      needsApproval: async (_, { n }) => n === 'root',
    });
    assert.equal(
      (await runAgent([trimmed], 'tools.trimmed({ n: " root " })')).interruptions.length,
      1,
    );
    const functions = await hutchOpenai.fromTools([
      make('free'),
      make('gated', { needsApproval: true }),
    ]);
    assert.deepEqual(
      Object.values(functions).map(({ approval }) => approval),
      [false, true],
    );
    await assert.rejects(hutchOpenai.fromTools([agents.webSearchTool()]), {
      name: 'InvalidFunction',
    });
  });

  await t.test(
    'a run goes on in the same process, and alwaysApprove covers one function',
    async () => {
      const functions = await hutchOpenai.fromTools(
        ['a', 'b'].map((name) => make(name, { needsApproval: true })),
      );
      const model = openaiAgent.scriptedModel({
        code: trying('a({ n: 1 })', 'a({ n: 2 })', 'b({ n: 3 })'),
        retryOf: null,
      });
      const agent = new agents.Agent({
        name: 'a',
        model,
        tools: [hutchOpenai.createCodeTool({ sandbox, functions })],
      });
      const asked = [];
      let result = await agents.run(agent, 'Go.');
      while (result.interruptions.length) {
        asked.push(result.interruptions[0].name);
        result.state.approve(result.interruptions[0], { alwaysApprove: true });
        result = await agents.run(agent, result.state);
      }
      assert.deepEqual(
        [asked, JSON.parse(result.finalOutput).result],
        [
          ['a', 'b'],
          [1, 2, 3],
        ],
      );
    },
  );

  await t.test("a model's own answers decide nothing", async () => {
    const tools = [make('gated', { needsApproval: true })];
    const { interruptions } = await runAgent(tools, 'tools.gated({ n: 1 })');
    const { callId } = interruptions[0].rawItem;
    const forged = { runId: callId.split('-')[0], answers: [{ callId, approved: true }] };
    assert.equal((await runAgent(tools, '"mine"', forged)).result, 'mine');
    assert.equal((await sandbox.runs.get(forged.runId)).status, 'pending');
  });
});

test('LangChain', async (t) => {
  const sandbox = await openSandbox(t);
  const make = (name, run, options) =>
    langchain.tool(run, { name, schema: z.object({}), ...options });

  await t.test(
    "a tool gets the context, keeps its artifact, and takes no other call's answer",
    async () => {
      const functions = hutchLangchain.fromTools(
        [
          make('who', (_, { context }) => context.user),
          make('report', () => ['summary', { pin: 1234 }], {
            responseFormat: 'content_and_artifact',
          }),
          make('asks', () => interrupt('May I?')),
        ],
        { interruptOn: {} },
      );
      const agent = langchain.createAgent({
        model: new ScriptedModel(trying('who({})', 'report({})', 'asks({})')),
        tools: [hutchLangchain.createCodeTool({ sandbox, functions })],
        checkpointer: new MemorySaver(),
      });
      const config = { configurable: { thread_id: '1' }, context: { user: 'ada' } };
      const { result } = JSON.parse(
        (await agent.invoke({ messages: ['Go.'] }, config)).messages.at(-1).content,
      );
      assert.deepEqual(result.slice(0, 2), ['ada', 'summary']);
      assert.match(result[2], /No checkpointer/);
    },
  );

  await t.test("two programs in one node do not take each other's answers", async () => {
    const sent = [];
    const functions = { pay: { approval: true, call: (n) => sent.push(n) } };
    const graph = new StateGraph(MessagesAnnotation)
      .addNode('tools', new ToolNode([hutchLangchain.createCodeTool({ sandbox, functions })]))
      .addEdge('__start__', 'tools')
      .compile({ checkpointer: new MemorySaver() });
    const calls = [1, 2].map((n) => ({
      id: `call ${n}`,
      name: 'run',
      args: { code: `await pay(${n}); await pay(${n}0)` },
    }));
    const config = { configurable: { thread_id: '1' } };
    let result = await graph.invoke(
      { messages: [new langchain.AIMessage({ content: '', tool_calls: calls })] },
      config,
    );
    const asked = [];
    while (result.__interrupt__) {
      const { id, value } = result.__interrupt__[0];
      const amount = value.actionRequests[0].args;
      asked.push(amount);
      const decisions = [{ type: amount === 20 ? 'reject' : 'approve' }];
      result = await graph.invoke(new Command({ resume: { [id]: { decisions } } }), config);
    }
    assert.deepEqual(
      [asked.sort(), sent.sort()],
      [
        [1, 10, 2, 20],
        [1, 10, 2],
      ],
    );
  });

  await t.test('fromTools needs interruptOn, and refuses a misspelt name in it', () => {
    const tools = [make('refund', () => 1)];
    assert.throws(() => hutchLangchain.fromTools(tools), /needs your agent's interruptOn/);
    assert.throws(() => hutchLangchain.fromTools(tools, { interruptOn: { refnud: true } }), {
      message: /refnud/,
    });
  });

  await t.test('the tool runs outside a graph, but cannot wait there', async () => {
    const functions = hutchLangchain.fromTools([make('gated', () => 1)], {
      interruptOn: { gated: true },
    });
    const run = hutchLangchain.createCodeTool({ sandbox, functions });
    assert.equal(await run.invoke({ code: '6 * 7' }), '{"ok":true,"result":42}');
    await assert.rejects(
      run.invoke({ code: 'tools.gated({})' }),
      /interrupt|checkpointer|configurable/,
    );
  });
});

test("the adapters' declarations fit the frameworks' own", async (t) => {
  const scratch = new Scratch(t);
  fs.symlinkSync(`${root}/node_modules`, scratch.path('node_modules'));
  const file = scratch.write(
    'main.mts',
    `import * as agents from '@openai/agents';
    import * as ai from 'ai';
    import { createSandbox } from 'hutch';
    import * as hutchAi from 'hutch/ai';
    import * as hutchLangchain from 'hutch/langchain';
    import * as hutchOpenai from 'hutch/openai';
    import * as langchain from 'langchain';
    import { z } from 'zod';
    const sandbox = await createSandbox();
    const schema = z.object({ n: z.number() });

    const tools = { a: ai.tool({ inputSchema: schema, execute: ({ n }) => n }) };
    const given = { model: 'm', tools, toolApproval: { a: 'user-approval' }, temperature: 0 };
    await ai.generateText({ ...(await hutchAi.withCodeTool(given, { sandbox })), prompt: '' });
    const run = await hutchAi.createCodeTool({ sandbox, functions: await hutchAi.fromTools(tools, { toolApproval: {} }) });
    // @ts-expect-error
    await hutchAi.fromTools(tools);
    await ai.generateText({ model: 'm', tools: { run }, prompt: '' });

    const b = agents.tool({ name: 'b', description: '', parameters: schema, execute: ({ n }) => n });
    const functions = await hutchOpenai.fromTools([b]);
    const code = hutchOpenai.createCodeTool<{ user: string }>({ sandbox, functions, tenant: ({ context }) => context.user });
    new agents.Agent<{ user: string }>({ name: '', tools: [code] });

    const c = langchain.tool(({ n }) => n, { name: 'c', schema });
    const interruptOn = { c: { allowedDecisions: ['approve'] } };
    const tool = hutchLangchain.createCodeTool({ sandbox, functions: hutchLangchain.fromTools([c], { interruptOn }) });
    langchain.createAgent({ model: 'm', tools: [tool] });`,
  );
  const flags = '--strict --noEmit --skipLibCheck --module nodenext --target esnext'.split(' ');
  const args = [`${root}/node_modules/typescript/bin/tsc`, ...flags, file];
  const { status, stdout } = await scratch.exec(args, { command: process.execPath });
  assert.deepEqual([stdout, status], ['', 0]);
});
