import { child, code, probing, until } from './support.js';

const ANSWER = 'export default { fetch: () => Response.json(value ?? null) };';

export default probing((env) => {
  const run = async (...parts) =>
    (
      await env.LOADER.load(code(...parts))
        .getEntrypoint()
        .fetch('http://a/')
    ).json();
  const loads = (fields, modules) => () => typeof env.LOADER.load(code('', fields, modules));
  const importing = (specifier, modules) => () =>
    run(
      `export { default } from './lib/main.js';`,
      {},
      {
        'lib/main.js': `import value from '${specifier}'; ${ANSWER}`,
        'x.js': 'export default "root"',
        ...modules,
      },
    );
  const atStartUp = (expression) => () =>
    run(`let value; try { value = ${expression}; } catch (e) { value = e.name; } ${ANSWER}`);
  const inHandler = (expression, fields) => () =>
    child(env, `async get() { return ${expression}; }`, fields).get();
  return {
    bareBeside: importing('x.js', { 'lib/x.js': 'export default "beside"' }),
    bareAtRoot: importing('x.js'),
    rooted: importing('/x.js'),
    above: importing('../x.js'),
    aboveRoot: importing('../../x.js'),
    noGuessing: importing('../x'),
    namedFromCommonJs: () =>
      run(`import { value } from './a'; ${ANSWER}`, {}, { a: { cjs: 'exports.value = 1' } }),
    commonJs: importing('./a', {
      'lib/a': { cjs: 'module.exports = [require("./t"), this === exports, typeof module]' },
      'lib/t': { text: 't' },
    }),
    requiredModule: importing('./a', { 'lib/a': { cjs: 'module.exports = require("../x.js")' } }),
    dataView: () =>
      run(
        `import d from './d'; const value = [...new Uint8Array(d)]; ${ANSWER}`,
        {},
        { d: { data: new Uint8Array([1, 2, 3]).subarray(1) } },
      ),
    dottedName: () =>
      run(`import value from './a.js'; ${ANSWER}`, {}, { './a.js': 'export default 1' }),
    mjs: loads({}, { 'a.mjs': '' }),
    ts: loads({}, { 'a.ts': '' }),
    future: loads({ compatibilityDate: '2999-01-01' }),
    noSuchDay: loads({ compatibilityDate: '2025-13-01' }),
    noDate: loads({ compatibilityDate: undefined }),
    knownFlags: loads({ compatibilityFlags: ['nodejs_compat', 'global_fetch_strictly_public'] }),
    repeatedFlag: loads({ compatibilityFlags: ['nodejs_compat', 'nodejs_compat'] }),
    experimentalFlag: loads({ compatibilityFlags: ['experimental'] }),
    allowExperimental: loads({ allowExperimental: true }),
    streamingTails: loads({ streamingTails: [] }),
    tailNotAStub: loads({ tails: [{}] }),
    envNotAnObject: loads({ env: 5 }),
    envTooLarge: loads({ env: { text: 'x'.repeat(2 << 20) } }),
    modulesTooLarge: loads({}, { big: { data: new ArrayBuffer(65 << 20) } }),
    noCode: () => env.LOADER.load(),
    noCallback: () => typeof env.LOADER.get('a'),
    async callbackWithoutRequest() {
      const order = [];
      env.LOADER.get('unused', () => (order.push('callback'), code('')));
      order.push('returned');
      await until(() => order.length === 2);
      return order;
    },
    earlyEval: atStartUp('eval("1 + 1")'),
    earlyFunction: atStartUp('new Function("return 2")()'),
    earlyRandomBytes: atStartUp('typeof crypto.getRandomValues(new Uint8Array(1))'),
    earlyUuid: atStartUp('typeof crypto.randomUUID()'),
    earlyRandom: atStartUp('typeof Math.random()'),
    asyncFunction: inHandler('typeof (async () => {}).constructor("return 1")'),
    isFunction: inHandler('[(() => {}) instanceof Function, (() => {}).constructor === Function]'),
    process: inHandler('[typeof process, typeof Buffer, typeof global, typeof setImmediate]'),
    processByFlag: inHandler('[typeof process, typeof Buffer]', {
      compatibilityFlags: ['nodejs_compat'],
    }),
    processByDate: inHandler('typeof process', { compatibilityDate: '2026-08-04' }),
    nodeModule: inHandler('(await import("node:path")).join("a", "b")', {
      compatibilityFlags: ['nodejs_compat'],
    }),
    noNodeModule: inHandler('typeof (await import("node:path"))'),
    connect: inHandler('(await import("cloudflare:sockets")).connect("a.test:1").opened'),
    globals: inHandler(
      '[navigator.userAgent, await scheduler.wait(1), typeof IdentityTransformStream]',
    ),
  };
});
