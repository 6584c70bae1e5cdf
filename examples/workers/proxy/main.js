// A gateway that sees each of a child's requests: it rewrites some, and refuses the rest.
//   hutch dev --config examples/workers/proxy/wrangler.jsonc
//   curl localhost:8787
import { WorkerEntrypoint } from 'cloudflare:workers';

const CHILD = `
  export default {
    async fetch() {
      const allowed = await fetch('https://api.internal/?page=1');
      const other = await fetch('https://elsewhere.test/');
      return Response.json({ allowed: await allowed.text(), other: other.status });
    },
  };`;

export class Gateway extends WorkerEntrypoint {
  fetch(request) {
    const { hostname, pathname, search } = new URL(request.url);
    if (hostname !== 'api.internal') return new Response('Not allowed', { status: 403 });
    const rewritten = new Request(this.env.API + pathname + search, request);
    rewritten.headers.set('x-tenant', this.ctx.props.tenant);
    return fetch(rewritten);
  }
}

export default {
  fetch(request, env, ctx) {
    const worker = env.LOADER.load({
      compatibilityDate: '2026-06-01',
      mainModule: 'child.js',
      modules: { 'child.js': CHILD },
      globalOutbound: ctx.exports.Gateway({ props: { tenant: 'acme' } }),
    });
    return worker.getEntrypoint().fetch(request);
  },
};
