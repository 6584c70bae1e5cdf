// Sessions, natively and on a server. A page has none.
import { shop } from './support.mjs';

export default {
  async 'a session keeps its variables until it ends'({ sandbox, assert }) {
    const session = sandbox.session();
    await session.run({
      code: 'const ids = new Set(await orders.list())',
      functions: shop().functions,
    });
    assert.deepEqual((await session.run({ code: 'ids' })).value, new Set([1, 2, 3]));
    assert.equal((await sandbox.run({ code: 'ids.size', session: session.name })).value, 3);
    assert.equal((await sandbox.session().run({ code: 'typeof ids' })).value, 'undefined');
    const listed = (await sandbox.sessions.list()).find(({ name }) => name === session.name);
    assert.equal(listed.runs, 3);

    await session[Symbol.asyncDispose]();
    assert.equal(await session.end(), false);
    assert.equal((await session.run({ code: 'typeof ids' })).value, 'undefined');
  },

  async "a session's run can wait for a person, after a predicate has let a call through"({
    sandbox,
    assert,
  }) {
    const session = sandbox.session('ada@shop:1');
    const functions = { pay: { approval: (n) => n > 1, call: (n) => n } };
    const code = 'const paid = [await pay(1), await pay(2)]';
    const { runId, pending } = await session.run({ code, functions, approval: { mode: 'later' } });
    await sandbox.resume(runId, { approve: [pending[0].callId], functions });
    assert.deepEqual((await session.run({ code: 'paid' })).value, [1, 2]);
    assert.equal(await session.end(), true);
  },

  async "a code tool's session comes from the call's context"({ hutch, sandbox, assert }) {
    const tool = hutch.createCodeTool({ sandbox, session: ({ chat }) => chat });
    assert.match(tool.description, /variables are kept/);
    const run = (chat, code) => tool.execute({ code }, { context: { chat } });
    await run('one', 'let n = 1');
    assert.deepEqual(
      [(await run('one', 'n')).result, (await run('two', 'typeof n')).result],
      [1, 'undefined'],
    );
    await assert.rejects(run(undefined, '1'), { name: 'InvalidRun' });
  },

  async 'a bad name is refused'({ sandbox, assert }) {
    for (const session of [null, '', 'two words']) {
      await assert.rejects(sandbox.run({ code: '1', session }), {
        name: 'InvalidRun',
        message: /session/,
      });
    }
    await assert.rejects(sandbox.session().run({ code: '1', tenant: 'b' }), { name: 'InvalidRun' });
  },
};
