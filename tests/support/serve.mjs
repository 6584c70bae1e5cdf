// A `hutch serve` on a free loopback port, and a client that checks each reply against its OpenAPI.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { Validator } from '@cfworker/json-schema';
import { eventually, root, Scratch } from './hutch.mjs';

export const openapi = JSON.parse(fs.readFileSync(path.join(root, 'docs/openapi.json')));

/** Throws unless `value` fits a schema of the description. */
export function checkSchema(schema, value) {
  const whole = structuredClone({ allOf: [schema], components: openapi.components });
  const { errors } = new Validator(whole, '2020-12').validate(value);
  assert.deepEqual(errors, [], `the OpenAPI description does not allow ${JSON.stringify(value)}`);
}

/** Returns the operation's id and the status, if the description has that operation. */
function checkReply(method, target, { status, headers, type, body }) {
  const route = target
    .split('?')[0]
    .replace(/(?<=^\/v1\/(?:runs|grants|sessions|servers)\/)[^/]+/, '{id}');
  const operation = openapi.paths[route]?.[method.toLowerCase()];
  if (!operation) return undefined;
  const listed = operation.responses[status] ?? operation.responses[`${String(status)[0]}XX`];
  assert.ok(listed, `the OpenAPI description has no ${status} for ${method} ${route}`);
  const described = openapi.components.responses[listed.$ref?.split('/').pop()] ?? listed;
  if (described.content) checkSchema(described.content[type].schema, body);
  else assert.equal(body, '');
  for (const [name, { required }] of Object.entries(described.headers ?? {})) {
    assert.ok(!required || headers[name.toLowerCase()], `${name} is missing`);
  }
  return `${operation.operationId} ${status}`;
}

export class Client {
  /** Each "operationId status" that has been held against the description. */
  static checked = new Set();

  constructor(url, token) {
    this.url = url;
    this.token = token;
  }

  as(token) {
    return new Client(this.url, token);
  }

  /** Resolves with the response once its head is there. Unlike `fetch`, it may set any header. */
  async open(method, target, { body, headers, signal } = {}) {
    const request = http.request(this.url + target, {
      method,
      signal,
      agent: false,
      headers: { ...(this.token && { authorization: `Bearer ${this.token}` }), ...headers },
    });
    request.on('error', () => {});
    request.end(typeof body === 'object' ? JSON.stringify(body) : body);
    return (await once(request, 'response'))[0].setEncoding('utf8');
  }

  /** `{ status, headers, type, body }`, with a JSON body parsed. */
  async send(method, target, options) {
    const response = await this.open(method, target, options);
    const { statusCode: status, headers } = response;
    const type = headers['content-type']?.split(';')[0];
    const text = (await response.toArray()).join('');
    const reply = {
      status,
      headers,
      type,
      body: text && type?.endsWith('json') ? JSON.parse(text) : text,
    };
    Client.checked.add(checkReply(method, target, reply));
    return reply;
  }

  get(target, options) {
    return this.send('GET', target, options);
  }

  post(target, body, options) {
    return this.send('POST', target, { body, ...options });
  }

  /** The run result. */
  async run(code, fields, options) {
    return bodyOf(await this.post('/v1/runs', { code, ...fields }, options));
  }

  async resume(runId, answers = {}) {
    return bodyOf(await this.post(`/v1/runs/${runId}/resume`, answers));
  }

  /** The ids of the calls that were granted. */
  async reserve(runId, client, calls) {
    return bodyOf(await this.post(`/v1/runs/${runId}/reserve`, { client, calls })).granted;
  }

  async list(query = '') {
    return bodyOf(await this.get(`/v1/runs${query}`)).runs;
  }

  /** The value of one sample, such as `hutch_queue_length`. */
  async metric(sample) {
    const lines = bodyOf(await this.get('/metrics')).split('\n');
    return Number(lines.find((line) => line.startsWith(`${sample} `))?.slice(sample.length));
  }

  untilMetric(sample, value) {
    return eventually(
      async () => (await this.metric(sample)) === value,
      `${sample} to be ${value}`,
    );
  }
}

function bodyOf({ status, body }) {
  assert.equal(status, 200, JSON.stringify(body));
  return body;
}

/** Throws unless the reply is a problem with that status, whose detail matches. */
export function assertProblem(reply, status, detail = /./) {
  assert.deepEqual(
    [reply.status, reply.type],
    [status, 'application/problem+json'],
    JSON.stringify(reply.body),
  );
  assert.equal(reply.body.status, status);
  assert.match(reply.body.detail, detail);
}

/** The ids of all the calls that a result waits for. */
export const callIds = (result) => result.pending.map(({ callId }) => callId);

/** For a program that cannot pick its own. */
export async function freePort() {
  const probe = http.createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

let configs = 0;

/**
 * A Client without a token, which also has `child`, `scratch`, `exited`, `audit()`, and on a server
 * without tokens `approverToken`. With `readsAudit: false` nobody reads the server's stdout.
 */
export async function serve(
  t,
  config = {},
  { scratch = new Scratch(t), flags = [], readsAudit = true } = {},
) {
  const file = scratch.write(`serve-${++configs}.json`, config);
  const child = scratch.start(['serve', '--port', '0', '--config', file, ...flags]);
  const exited = once(child, 'exit').then(([status]) => status);
  let stdout = '';
  let stderr = '';
  if (readsAudit) child.stdout.setEncoding('utf8').on('data', (text) => (stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (stderr += text));
  const [, url] = await eventually(() => {
    assert.equal(child.exitCode, null, stderr);
    return /^Listening on (\S+)\n/m.exec(stderr);
  });
  return Object.assign(new Client(url), {
    child,
    scratch,
    exited,
    approverToken: /#token=(\w+)/.exec(stderr)?.[1],
    stderr: () => stderr,
    audit: () => stdout.split('\n').slice(0, -1).map(JSON.parse),
    /** Drains it, and throws unless it then exits cleanly. */
    async stop() {
      child.kill('SIGTERM');
      assert.equal(await exited, 0, stderr);
    },
  });
}
