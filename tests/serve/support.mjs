import { Scratch } from '../support/hutch.mjs';
import { serve } from '../support/serve.mjs';
import { mockServer } from '../support/servers.mjs';

export const tokens = [
  { token: 'agent-of-a', tenant: 'a', name: 'agent' },
  { token: 'person-of-a', tenant: 'a', name: 'person', approve: true },
  { token: 'person-of-b', tenant: 'b', approve: true },
  { token: 'reader-of-a', tenant: 'a', tools: ['shop.list'] },
];

export const shopTools = {
  list: { reply: { secretField: 1 }, annotations: { readOnlyHint: true } },
  hang: { never: true, annotations: { readOnlyHint: true } },
  cancel: { annotations: { destructiveHint: true } },
};

/** The arguments of each call of that tool that reached a mock. */
export const callsOf = (mock, tool) =>
  mock
    .received('tools/call')
    .flatMap(({ params }) => (params.name === tool ? [params.arguments] : []));

/** A server with the tokens above and the namespace `shop`, and a client for each token. */
export async function serveShop(t, config, tools = shopTools) {
  const scratch = new Scratch(t);
  const shop = mockServer(scratch, { tools });
  const server = await serve(
    t,
    { tokens, mcpServers: { shop: shop.entry }, ...config },
    { scratch },
  );
  const [agent, person, stranger, reader] = tokens.map(({ token }) => server.as(token));
  return { server, shop, agent, person, stranger, reader };
}

/** Starts a run that holds its worker until `leave` is called. `reply` is then undefined. */
export function linger(client) {
  const controller = new AbortController();
  const body = { code: 'await new Promise((done) => setTimeout(done, 50_000))' };
  const reply = client.post('/v1/runs', body, { signal: controller.signal });
  return { reply: reply.catch(() => {}), leave: () => controller.abort() };
}

export const BUSY = 'hutch_pool_workers{state="busy"}';
export const QUEUED = 'hutch_queue_length';
