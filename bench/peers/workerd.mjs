// A fresh dynamic worker for each run. The host function lives in the parent Worker, so that a call
// never leaves workerd's process.
import { request } from '../support/http.mjs';
import { startWorkerd } from '../support/workerd.mjs';
import { wrap } from '../support/wrap.mjs';

const PARENT = `
  let answer;
  export default {
    async fetch(request, env) {
      if (request.url.endsWith('/answer')) return (answer = await request.json()), new Response();
      const child = env.LOADER.load({
        compatibilityDate: '2026-06-01',
        mainModule: 'main.js',
        modules: { 'main.js': await request.text() },
        globalOutbound: null,
      });
      return new Response(await child.getEntrypoint().run(() => JSON.stringify(answer)));
    },
  };`;

const child = (code) => `
  import { WorkerEntrypoint } from 'cloudflare:workers';
  export default class extends WorkerEntrypoint {
    run(list) { return ${wrap(code, 'list(text)')}; }
  }`;

export async function open() {
  let server;
  return {
    // workerd keeps every isolate that it has loaded, so each round gets a new one.
    async prepare(code, list) {
      await server?.close();
      server = await startWorkerd(PARENT);
      await request(`${server.url}/answer`, JSON.stringify(await list()));
      const run = async () => JSON.parse(await request(server.url, child(code)));
      await run();
      return run;
    },
    close: () => server?.close(),
  };
}
