// Starts `hutch dev` on a project in a scratch folder.
import { once } from 'node:events';
import http from 'node:http';
import { createInterface } from 'node:readline';
import { eventually, Scratch } from '../support/hutch.mjs';

export const WRANGLER = {
  main: 'main.js',
  compatibility_date: '2026-06-01',
  worker_loaders: [{ binding: 'LOADER' }],
};

/** `files` go into the project; `config` is the path of another project's config instead. */
export async function startDev(t, files, { flags = [], config, scratch = new Scratch(t) } = {}) {
  for (const [name, content] of Object.entries({ 'wrangler.json': WRANGLER, ...files })) {
    scratch.write(name, content);
  }
  const args = ['dev', '--port', '0', ...(config ? ['--config', config] : []), ...flags];
  const child = scratch.start(args, { stdio: ['ignore', 'ignore', 'pipe'] });
  const lines = [];
  createInterface({ input: child.stderr }).on('line', (line) => lines.push(line));
  const logged = (pattern) =>
    eventually(() => lines.find((line) => pattern.test(line)), `a line like ${pattern}`);
  const url = (await logged(/^Listening on /)).slice('Listening on '.length);
  const get = (path = '/', init) => fetch(url + path, init);
  return {
    child,
    scratch,
    url,
    lines,
    logged,
    get,
    text: async (path, init) => (await get(path, init)).text(),
    async json(path, init) {
      const response = await get(path, init);
      if (!response.ok) throw new Error(`${response.status}: ${await response.text()}`);
      return response.json();
    },
  };
}

/** A server on loopback, for a Worker to fetch from. Gives its host and port. */
export async function startUpstream(t, handle) {
  const server = http.createServer(handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}
