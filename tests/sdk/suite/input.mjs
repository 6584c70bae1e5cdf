// A function's schema is checked before anyone is asked to approve the call.
import { valueOf } from './support.mjs';

const EDIT = {
  type: 'object',
  properties: { path: { type: 'string' }, dryRun: { type: 'boolean' }, depth: { minimum: 1 } },
  required: ['path'],
};

/** Runs the code in both modes that ask, and checks that it fails with nobody asked. */
async function assertRefused({ sandbox, assert }, input, code, message) {
  const reached = [];
  const functions = { edit: { input, approval: true, call: () => reached.push('called') } };
  const onApproval = () => reached.push('asked') && 'approve';
  for (const approval of [{ mode: 'pause', onApproval }, { mode: 'later' }]) {
    const { error } = await sandbox.run({ code: `\nawait ${code}`, functions, approval });
    assert.deepEqual([error?.name, error?.line, reached], ['TypeError', 2, []], code);
    assert.match(error.message, message);
  }
  const caught = `try { await ${code} } catch (e) { return e.code }`;
  const options = { approval: { mode: 'later' } };
  assert.equal(await valueOf({ sandbox, assert }, caught, functions, options), 'INVALID_INPUT');
}

const standard = (validate, jsonSchema) => ({
  '~standard': { validate, jsonSchema: jsonSchema && { input: () => jsonSchema } },
});

export default {
  async 'a Standard Schema is checked, refinements and all'(t) {
    const issues = [{ message: 'too many', path: ['n'] }];
    const input = standard(async (value) => (value.n > 5 ? { issues } : { value }));
    await assertRefused(t, input, 'edit({ n: 6 })', /^bad input for edit: n: too many$/);

    const functions = { 'my-shop.edit-it': { input, approval: true, call: ({ n }) => n } };
    const code = 'Promise.all([6, 1].map((n) => my_shop.edit_it({ n }).catch((e) => e.code)))';
    const asked = [];
    const onApproval = (call, { batch }) => asked.push([call.input, batch.length]) && 'approve';
    const value = await valueOf(t, code, functions, { approval: { mode: 'pause', onApproval } });
    t.assert.deepEqual([value, asked], [['INVALID_INPUT', 1], [[{ n: 1 }, 1]]]);
    const { pending } = await t.sandbox.run({ code, functions, approval: { mode: 'later' } });
    t.assert.deepEqual(
      pending.map((call) => call.input),
      [{ n: 1 }],
    );
  },

  async 'a JSON Schema is checked in full'(t) {
    await assertRefused(t, EDIT, 'edit()', /^bad input for edit: path: required$/);
    await assertRefused(t, EDIT, 'edit({ path: 1 })', /path: expected string, got number$/);
    await assertRefused(t, EDIT, 'edit({ path: "a", depth: 0 })', /depth: 0 is less than 1/);
    await assertRefused(t, EDIT, 'edit({ path: "a", dry_run: true })', /did you mean dryRun\?$/);
  },

  async 'a Standard Schema that would strip a near miss refuses it'(t) {
    const input = standard((value) => ({ value }), EDIT);
    await assertRefused(t, input, 'edit({ path: new Date(), dry_run: 1 })', /mean dryRun\?$/);
  },

  async 'a Standard Schema may convert what its JSON Schema would refuse'(t) {
    const input = standard(({ path }) => ({ value: String(path) }), EDIT);
    t.assert.equal(
      await valueOf(t, 'edit({ path: 7 })', { edit: { input, call: (it) => it } }),
      '7',
    );
  },

  async 'what was checked is what is sent'(t) {
    const code = 'let reads = 0; return edit({ get path() { return reads++ ? 1 : "a" } })';
    const functions = { edit: { input: EDIT, call: (it) => it } };
    t.assert.deepEqual(await valueOf(t, code, functions), { path: 'a' });
  },

  async 'a resume replays each outcome, though the schema has changed'({ sandbox, assert }) {
    const functionsWith = (type) => ({
      get: { input: { properties: { id: { type } } }, call: ({ id }) => `got ${id}` },
      confirm: { approval: true, call() {} },
    });
    const code = `const attempt = (id) => get({ id }).catch((e) => e.code);
      const before = [await attempt(1), await attempt('a')];
      await confirm(before);
      return before`;
    const approval = { mode: 'later' };
    const first = await sandbox.run({ code, functions: functionsWith('number'), approval });
    const approve = [first.pending[0].callId];
    const resumed = await sandbox.resume(first.runId, {
      functions: functionsWith('string'),
      approve,
    });
    assert.deepEqual(resumed.value, ['got 1', 'INVALID_INPUT']);
  },
};
