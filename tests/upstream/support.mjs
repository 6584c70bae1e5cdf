// What these tests share: a server on loopback, and one hutch that lasts for many runs.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { createInterface } from 'node:readline';

/** Serves until the test ends, and returns the URL of /mcp. */
export async function listen(t, handler, server = http.createServer()) {
  // A call that met the close of an idle connection would fail, since none is ever sent twice.
  server.keepAliveTimeout = 0;
  server.on('request', handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

export const bodyOf = async (request) => Buffer.concat(await request.toArray()).toString();

/** `hutch mcp`, spoken to line by line. */
export class Gateway {
  notifications = [];
  stderr = '';
  #waiting = new Map();
  #lastId = 0;

  static async open(scratch, mcpServers, config = {}) {
    const file = scratch.write('hutch.json', { mcpServers, ...config });
    const gateway = new Gateway(scratch.start(['mcp', '--config', file]));
    const clientInfo = { name: 'test', version: '1' };
    const hello = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo };
    await gateway.request('initialize', hello);
    gateway.send({ method: 'notifications/initialized' });
    return gateway;
  }

  constructor(child) {
    this.child = child;
    child.stderr.on('data', (bytes) => (this.stderr += bytes));
    createInterface({ input: child.stdout }).on('line', (line) => {
      const message = JSON.parse(line);
      if (message.method) this.notifications.push(message);
      else this.#waiting.get(message.id)?.(message.result ?? message.error);
    });
  }

  send(message) {
    this.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  }

  request(method, params) {
    const id = ++this.#lastId;
    this.send({ id, method, params });
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  /** Starts a run, and returns the function that cancels it. */
  begin(code) {
    const id = ++this.#lastId;
    const params = { name: 'execute', arguments: { code }, _meta: { progressToken: id } };
    this.send({ id, method: 'tools/call', params });
    return () => this.send({ method: 'notifications/cancelled', params: { requestId: id } });
  }

  /** The value of an expression in a run that must succeed. */
  async value(expression) {
    const code = `return [${expression}]`;
    const reply = await this.request('tools/call', { name: 'execute', arguments: { code } });
    assert.ok(!reply.isError, JSON.stringify(reply));
    return JSON.parse(reply.content[0].text)[0];
  }

  async search(query) {
    const reply = await this.request('tools/call', { name: 'search', arguments: { query } });
    return reply.content.map((block) => block.text).join('\n');
  }

  /** Ends it as a client would, and checks that it ends well. */
  async close() {
    this.child.stdin.end();
    assert.deepEqual(await once(this.child, 'close'), [0, null], this.stderr);
  }
}

/** Guest code: what an expression gives, or else "Name: message" of what it throws. */
export const caught = (expression) =>
  `await (async () => ${expression})().catch((e) => e.name + ': ' + e.message)`;
