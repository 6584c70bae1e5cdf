// A binding whose props hold a key. The child signs with it, but the key never enters its process.
//   hutch dev --config examples/workers/secret/wrangler.jsonc
//   curl localhost:8787
import { WorkerEntrypoint } from 'cloudflare:workers';

const CHILD = `
  export default {
    async fetch(request, env) {
      const signature = await env.SIGNER.sign('hello');
      const key = await env.SIGNER.ctx.props.key.catch((error) => error.name);
      return Response.json({ signature, key });
    },
  };`;

export class Signer extends WorkerEntrypoint {
  async sign(text) {
    const bytes = (string) => new TextEncoder().encode(string);
    const hmac = { name: 'HMAC', hash: 'SHA-256' };
    const key = await crypto.subtle.importKey('raw', bytes(this.ctx.props.key), hmac, false, [
      'sign',
    ]);
    return new Uint8Array(await crypto.subtle.sign(hmac, key, bytes(text))).toHex();
  }
}

export default {
  fetch(request, env, ctx) {
    const worker = env.LOADER.load({
      compatibilityDate: '2026-06-01',
      mainModule: 'child.js',
      modules: { 'child.js': CHILD },
      env: { SIGNER: ctx.exports.Signer({ props: { key: env.SIGNING_KEY } }) },
      globalOutbound: null,
    });
    return worker.getEntrypoint().fetch(request);
  },
};
