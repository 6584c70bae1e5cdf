export const code = (main, fields = {}, modules = {}) => ({
  compatibilityDate: '2026-06-01',
  mainModule: 'main.js',
  modules: { 'main.js': main, ...modules },
  globalOutbound: null,
  ...fields,
});

/** The default entrypoint of a new child, which is a class with these members. */
export const child = (env, members, fields, before = '') =>
  env.LOADER.load(
    code(
      `import { RpcStub, RpcTarget, WorkerEntrypoint, exports, waitUntil } from 'cloudflare:workers';
       ${before}
       export default class extends WorkerEntrypoint { ${members} }`,
      fields,
    ),
  ).getEntrypoint();

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function until(check) {
  for (let tries = 0; tries < 1000 && !(await check()); tries++) await sleep(5);
}

/** A Worker that answers with what each probe gives, or with the name of what it throws. */
export const probing = (probes) => ({
  async fetch(request, env, ctx) {
    const seen = {};
    for (const [name, probe] of Object.entries(await probes(env, ctx))) {
      try {
        seen[name] = (await probe()) ?? null;
      } catch (error) {
        seen[name] = { threw: error.name };
      }
    }
    return Response.json(seen);
  },
});
