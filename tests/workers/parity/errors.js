import { child, code, probing } from './support.js';

const THROWER = `
  custom() { class Quota extends RangeError { name = 'Quota'; code = 7; } throw new Quota('over'); }
  named() { throw Object.assign(new Error('named'), { name: 'Mine', data: { at: new Date(0) } }); }
  unnamed() { throw new (class Unnamed extends TypeError {})('unnamed'); }
  caused() { throw new TypeError('outer', { cause: new RangeError('inner') }); }
  dom() { throw new DOMException('stopped', 'AbortError'); }
  many() { throw new AggregateError([new Error('one')], 'many'); }
  text() { throw 'just text'; }
  object() { throw { code: 5 }; }
  holding() { throw Object.assign(new Error('holds'), { fn() {}, n: 1 }); }
  value() { return Object.assign(new RangeError('value'), { name: 'Mine', n: 1 }); }
  fetch(request) { this[new URL(request.url).pathname.slice(1)](); }
  async relay(fn) { try { await fn(); } catch (e) { return [e.name, e.message, e.n]; } }`;

const fieldsOf = (error) => (error instanceof DOMException ? error.remote : { ...error });
const show = (error) =>
  error instanceof Error
    ? [error.constructor.name, error.name, error.message, fieldsOf(error), error.cause?.message]
    : ['not an error', error];
const caught = (promise) => promise.then(() => 'no error', show);

export default probing((env) => {
  const now = child(env, THROWER);
  const old = child(env, THROWER, { compatibilityDate: '2025-06-01' });
  const probes = {};
  for (const name of 'custom named unnamed caused dom many text object holding'.split(' ')) {
    probes[name] = () => caught(now[name]());
    probes[`${name}, by fetch`] = () => caught(now.fetch(`https://a.test/${name}`));
    probes[`${name}, from an old worker`] = () => caught(old[name]());
  }
  const first = (callback) =>
    env.LOADER.get('failing', callback).getEntrypoint().fetch('http://a/');
  const start = (...parts) =>
    env.LOADER.load(code(...parts))
      .getEntrypoint()
      .fetch('http://a/')
      .catch((error) => [error.name, error.message.includes('the cause')]);
  return {
    ...probes,
    value: async () => show(await now.value()),
    oldValue: async () => show(await old.value()),
    toOldWorker: () =>
      old.relay(() => {
        throw Object.assign(new Error('m'), { name: 'Mine', n: 1 });
      }),
    callback: () => caught(first(() => Promise.reject(new RangeError('no code')))),
    failureIsCached: () => caught(first(() => code('export default {}'))),
    startUp: () => start('throw new RangeError("the cause")'),
    unusedSyntaxError: () =>
      start('export default { fetch: () => new Response() }', {}, { 'unused.js': '{' }),
    stuckStartUp: () => start('await new Promise(() => {}); export default {}'),
    stuckCall: () => child(env, 'wait() { return new Promise(() => {}); }').wait(),
    stuckFetch: () => child(env, 'fetch() { return new Promise(() => {}); }').fetch('http://a/'),
    noHandler: () => child(env, '').fetch('http://a/'),
    noEntrypoint: () => env.LOADER.load(code('export default {}')).getEntrypoint('No').method(),
    noEntrypointFetch: () =>
      env.LOADER.load(code('export default {}')).getEntrypoint('No').fetch('http://a/'),
  };
});
