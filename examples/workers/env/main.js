// A child that gets some data, and no network.
//   hutch dev --config examples/workers/env/wrangler.jsonc
//   curl localhost:8787/?name=Ada
const CHILD = `
  let visits = 0;
  export default {
    async fetch(request, env) {
      const network = await fetch('https://example.com').then(() => 'open', () => 'closed');
      return Response.json({ greeting: 'Hello, ' + env.NAME, visits: ++visits, network });
    },
  };`;

export default {
  fetch(request, env) {
    const name = new URL(request.url).searchParams.get('name') ?? 'world';
    // Each name has a worker of its own, which stays warm between requests.
    const worker = env.LOADER.get(name, () => ({
      compatibilityDate: '2026-06-01',
      mainModule: 'child.js',
      modules: { 'child.js': CHILD },
      env: { NAME: name },
      globalOutbound: null,
    }));
    return worker.getEntrypoint().fetch(request);
  },
};
