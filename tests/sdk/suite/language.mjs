import { valueOf } from './support.mjs';

export default {
  async 'every shape of code runs'(t) {
    for (const code of [
      'const n = input; n + 1',
      '```js\nreturn input + 1\n```',
      'async (n) => n + 1',
      'async function (n) { return n + 1 }',
      'function main(n) { return n + 1 }',
      'const one = await 1;\nexport default async (n) => n + one',
      'export const one = 1\nexport default function add(n) { return n + one + add.length - 1 }',
      'const add = (n) => n + 1; export { add as default }',
      'export const one = 1; return input + one',
    ]) {
      t.assert.deepEqual([code, await valueOf(t, code, undefined, { input: 1 })], [code, 2]);
    }
    t.assert.deepEqual(await valueOf(t, 'const a = 1;\n{ a: a, b: `${{}}`.length }'), {
      a: 1,
      b: 15,
    });
  },

  async 'TypeScript runs, and wins where both readings parse'(t) {
    t.assert.equal(await valueOf(t, 'enum E { A = 2 } const n: number = E.A; return n'), 2);
    t.assert.deepEqual(await valueOf(t, 'return new Set<string>(["a"])'), new Set(['a']));
  },

  async 'an error is placed in the text as given'({ sandbox, assert }) {
    const functions = { fail: () => Promise.reject(new Error('no')) };
    for (const [code, ...expected] of [
      ['null.x', 'TypeError', 1, 6],
      ['\n"🙂🙂"; throw new RangeError()', 'RangeError', 2, 15],
      ['const n: number = 1; throw new Error()', 'Error', 1, 28],
      ['export default () => {\n  throw new Error();\n}', 'Error', 2, 9],
      ['```\n\nawait fail()\n```', 'Error', 3, 7],
      ['\nconst = 1', 'SyntaxError', 2, 7],
      [
        'setTimeout(() => {\n  throw new Error() });\nawait new Promise((r) => setTimeout(r, 9e4))',
        'Error',
        2,
        9,
      ],
      ['Promise.reject(new Error()); return 1', 'Error', 1, 16],
    ]) {
      const { error } = await sandbox.run({ code, functions });
      assert.deepEqual([code, error?.name, error?.line, error?.column], [code, ...expected]);
    }
    const { error } = await sandbox.run({ code: '\nimport x from "nowhere"; x' });
    assert.deepEqual([/Cannot find module 'nowhere'/.test(error.message), error.line], [true, 2]);
  },

  async 'the console formats as Node does, within its caps'({ sandbox, assert }) {
    const code = `console.log({ a: [1n, new Map([[1, 2]])] }, 'b'); console.info('%d%%', 5);
      for (let i = 0; i < 5; i++) console.count()`;
    const { logs, stats } = await sandbox.run({ code, caps: { maxLogLines: 3 } });
    const expected = ['{ a: [ 1n, Map(1) { 1 => 2 } ] } b', '5%', 'default: 1'];
    assert.deepEqual([logs.map(({ text }) => text), stats.logsDropped], [expected, 4]);
  },

  async "a logged stack has the program's frames alone"({ sandbox, assert }) {
    const { logs } = await sandbox.run({
      code: 'console.log(new Error("e"));\nconsole.trace("t")',
    });
    assert.match(logs[0].text, /^Error: e\n {4}at program:1:13$/);
    assert.match(logs[1].text, /^Trace: t\n {4}at program:2:9$/);
  },

  async 'a guest can make a UUID'(t) {
    const uuid = /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/;
    t.assert.match(await valueOf(t, 'crypto.randomUUID()'), uuid);
  },

  async 'microtasks run between timers, and a timer does not hold the run'(t) {
    const code = `const seen = []; setInterval(() => {}, 5);
      setTimeout(() => Promise.resolve().then(() => seen.push(1)));
      await new Promise((resolve) => setTimeout(() => resolve(seen.push(2))));
      return seen`;
    t.assert.deepEqual(await valueOf(t, code), [1, 2]);
  },

  async 'a cycle cannot leave as JSON'({ sandbox, assert }) {
    const { error } = await sandbox.run({
      code: 'const a = { b: [] }; a.b.push(a); a',
      clone: false,
    });
    assert.equal(error.name, 'CloneError');
    assert.match(error.message, /\.b\[0\]/);
  },
};
