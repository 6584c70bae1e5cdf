// The fields of a WorkerCode, the callback that gives it, and its modules.
import { code, probing } from './support.js';

const HANDLER = 'export default { fetch: () => new Response("ran") };';
const COUNTER = 'let n = 0; export default { fetch: () => new Response(`${++n}`) };';

const visit = async (stub) => (await stub.getEntrypoint().fetch('https://a.test/')).text();
const described = (error) => [error.constructor.name, error.name, error.message];
const importing = (name) =>
  `import value from '${name}'; export default { fetch: () => Response.json(value) };`;

export default probing(({ LOADER }) => {
  const run = (...parts) => visit(LOADER.load(code(...parts)));
  const throwing = (thrown) =>
    visit(LOADER.get(null, () => Promise.reject(thrown))).catch(described);
  return {
    async ids() {
      const seen = [];
      for (const id of ['', '', 1, '1', undefined, undefined, null, 'null', 'A', 'a']) {
        seen.push(await visit(LOADER.get(id, () => code(COUNTER))));
      }
      return seen;
    },
    callbackThrowsCustom: () => throwing(Object.assign(new Error('no'), { name: 'Mine' })),
    callbackThrowsText: () => throwing('no'),
    callbackGivesNothing: () => visit(LOADER.get(null, () => {})),
    startUpIsNotRemote: () => run('throw 1').catch((error) => 'remote' in error),
    contraryFlags: () =>
      run(HANDLER, { compatibilityFlags: ['nodejs_compat', 'no_nodejs_compat'] }),
    nullFlags: () => run(HANDLER, { compatibilityFlags: null }),
    nullTails: () => run(HANDLER, { tails: null }),
    looseLimits: () => run(HANDLER, { limits: { cpuMs: '9000', subRequests: null } }),
    negativeLimit: () => run(HANDLER, { limits: { cpuMs: -1 } }),
    twoKinds: () => run(HANDLER, {}, { a: { js: '', text: '' } }),
    unusedBrokenCommonJs: () => run(HANDLER, {}, { a: { cjs: 'a b' } }),
    commonJsPlace: () =>
      run(importing('lib/a'), {}, { 'lib/a': { cjs: 'module.exports = [__filename, __dirname]' } }),
    shadowedBuiltIn: () =>
      run(importing('cloudflare:workers'), {}, { 'cloudflare:workers': { json: 'mine' } }),
    prefixedFromFolder: () =>
      run(
        importing('a/b.js'),
        {},
        { 'a/b.js': 'export { default } from "node:x"', 'node:x': { json: 1 } },
      ),
    processEnv: () =>
      run('export default { fetch: () => Response.json(process.env) };', {
        compatibilityFlags: ['nodejs_compat'],
        env: { TEXT: 'a', NUMBER: 1, OBJECT: { a: 1 } },
      }),
  };
});
