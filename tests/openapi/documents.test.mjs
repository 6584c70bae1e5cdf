// Reading documents: their formats, names, types and faults; and `apis` in each front.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createSandbox } from 'hutch';
import { compile } from '../catalog/compiler.mjs';
import { allText, connect } from '../gateway/client.mjs';
import { eventually, program } from '../support/hutch.mjs';
import { content, document, ref, sendJson, setUp } from './support.mjs';

const named = (operationId) => document({ '/': { get: { operationId } } });

const YAML = `# As people write it.
openapi: 3.1
info: { title: Shop, version: 2024-01-01 }
x-shared: &shared
  in: query
  schema: { type: string, enum: [no, 2024-01-01] }
paths:
  /orders:
    get:
      operationId: listOrders
      summary: >
        List the café's
        orders
      parameters:
        - <<: *shared
          name: since
      responses:
        200: { description: ok, content: { application/json: { schema: { type: boolean } } } }
`;

test('YAML is read from a file as editors save it, and from a URL', async (t) => {
  const handle = (request, response) => response.end(YAML);
  const saved = `\uFEFF${YAML.replaceAll('\n', '\r\n')}`;
  const { command, config, server } = await setUp(t, saved, { handle });
  const { stdout } = await command('types');
  assert.match(stdout, /List the café's orders/);
  assert.match(stdout, /since\?: "no" \| "2024-01-01";\s+}\): Promise<boolean>/);
  config.apis.shop.spec = `${server.url}/openapi`;
  assert.equal((await command('types')).stdout, stdout);
});

test('each operation gets a name of its own', async (t) => {
  const paths = {
    '/orders/{id}': { get: {}, put: { operationId: 'orders/update-one' } },
    '/orders/id': { get: {} },
    '/a': { get: { operationId: 'same' }, post: { operationId: 'same' } },
    '/b': { get: {}, post: { operationId: 'get_b' } },
    '/c': { $ref: '#/components/pathItems/C' },
    'x-note': { get: {} },
  };
  const components = { pathItems: { C: { get: { operationId: 'hidden' }, delete: {} } } };
  const { value, config, server } = await setUp(t, document(paths, { components }), {
    entry: { excludeTools: ['hidden'] },
  });
  assert.deepEqual(
    await value(`await shop['orders/update-one']({ id: 1 }); return Object.keys(shop)`),
    'get_orders_id orders_update_one get_orders_id_2 same post_a get_b_3 get_b delete_c'.split(' '),
  );
  config.apis.shop.includeTools = ['delete_*'];
  assert.deepEqual(await value('await shop.delete_c(); return Object.keys(shop)'), ['delete_c']);
  assert.deepEqual(server.urls(), ['/orders/1', '/c']);
});

test('declarations follow references, recursion, nullable and each kind of body', async (t) => {
  const schemas = {
    Id: { type: 'integer', readOnly: true },
    Tree: {
      type: 'object',
      required: ['id', 'parent', 'owner', 'password'],
      properties: {
        id: ref('Id'),
        parent: { nullable: true, allOf: [ref('Tree')] },
        owner: ref('user.v1'),
        password: { type: 'string', writeOnly: true },
        example: { $ref: '#/components/schemas/user.v1/properties/name' },
      },
    },
    'user.v1': { properties: { name: { type: 'string' }, trees: { items: ref('Tree') } } },
    Loop: ref('Loop'),
  };
  const file = { type: 'string', format: 'binary' };
  const paths = {
    '/tree': {
      put: {
        operationId: 'put',
        requestBody: { required: true, ...content(ref('Tree')) },
        responses: { 200: ref('Tree', 'responses'), 204: {}, 404: content({ type: 'number' }) },
      },
      post: {
        operationId: 'upload',
        requestBody: content({ properties: { file } }, 'multipart/form-data'),
        responses: { '2XX': content(file, 'application/pdf') },
      },
      get: { operationId: 'loop', responses: { default: content(ref('Loop')) } },
    },
  };
  const components = { schemas, responses: { Tree: content(ref('Tree')) } };
  const { scratch, command } = await setUp(t, document(paths, { openapi: '3.0.3', components }));
  const use = `export {};
    async function use() {
      const tree = await shop.put({ body: { parent: null, owner: {}, password: '' } });
      // @ts-expect-error: a 204 gives null
      tree.id;
      const id: number | undefined = tree?.parent?.owner.trees?.[0].id;
      const example: string | undefined = tree!.example;
      // @ts-expect-error: a response need not have it
      const password: string = tree!.password;
      // @ts-expect-error: a request must have it
      await shop.put({ body: { parent: null, owner: {} } });
      const pdf: Uint8Array = await shop.upload({ body: { file: new Uint8Array(1) } });
      await shop.upload({ body: { file: { data: '', filename: 'a.txt' } } });
      await shop.loop();
    }`;
  const { stdout } = await command('types');
  assert.deepEqual(compile(scratch, { 'api.d.ts': stdout, 'use.ts': use }), []);
});

test("without a baseUrl, the document's servers and their variables decide", async (t) => {
  const spec = (url) => {
    const variables = { port: { default: +new URL(url).port }, v: { default: 'v1' } };
    const paths = {
      '/a': { get: {} },
      '/b': {
        servers: [{ url: `${url}/path` }],
        get: {},
        put: { servers: [{ url: `${url}/own/` }] },
      },
    };
    return document(paths, { servers: [{ url: 'http://127.0.0.1:{port}/{v}', variables }] });
  };
  const { value, config, server } = await setUp(t, spec, { entry: { baseUrl: undefined } });
  await value('await shop.get_a(); await shop.get_b(); await shop.put_b()');
  config.apis.shop.serverVariables = { v: 'v2' };
  await value('await shop.get_a()');
  config.apis.shop.baseUrl = server.url;
  await value('await shop.put_b()');
  assert.deepEqual(server.urls(), ['/v1/a', '/path/b', '/own/b', '/v2/a', '/b']);
});

test('doctor names the fault of each API, and the sound ones work', async (t) => {
  const handle = (request, response) => sendJson(response, {}, 404);
  const { scratch, config, command, server } = await setUp(t, named('get'), { handle });
  const file = (name, text, more) => ({ spec: scratch.write(name, text), ...more });
  const sound = config.apis.shop;
  const faults = [
    [{ spec: 'missing.yaml' }, /missing\.yaml/],
    [{ spec: `${server.url}/spec` }, /HTTP 404/],
    [file('a.yaml', 'a:\n  - b\n c: ['), /a\.yaml: line 3, column 2/],
    [file('b.json', '{\n"openapi" 3}'), /line 2/],
    [file('c.yaml', Buffer.from('\uFEFFopenapi: 3.1.0', 'utf16le')), /UTF-8/],
    [file('d.json', { swagger: '2.0' }), /Swagger 2\.0/],
    [file('e.yaml', ''), /not an OpenAPI 3 document/],
    [file('f.json', document({})), /no operations/],
    [file('g.json', document({ '/': { $ref: 'other.yaml' } })), /bundle/],
    [file('h.json', { ...named('get'), servers: [{ url: '/v1' }] }), /needs a "baseUrl"/],
    [{ spec: sound.spec }, /needs a "baseUrl"/],
    [{ ...sound, baseURL: '' }, /baseUrl/],
    [{ ...sound, headers: { A: '${UNSET_VARIABLE}' } }, /UNSET_VARIABLE/],
    [{ ...sound, headers: { A: 'a\nb' } }, /line break/],
    [{ ...sound, credentials: { key: 'k' } }, /none of its security schemes/],
    [{}, /"spec"/],
  ];
  faults.forEach(([entry], i) => (config.apis[`api${i}`] = entry));
  config.apis.off = { ...sound, disabled: true };
  const { servers } = JSON.parse((await command('doctor', '--json')).stdout);
  assert.deepEqual([servers[0].ok, servers[0].tools, servers.length], [true, 1, faults.length + 1]);
  faults.forEach(([, pattern], i) => assert.match(servers[i + 1].problem, pattern));

  config.mcpServers = { shop: { command: 'true' } };
  assert.match((await command('types')).stderr, /apis: a server or another API is named "shop"/);
});

test('a fault in one operation spares the others', async (t) => {
  const paths = { '/a': { get: { parameters: [ref('Gone', 'parameters')] } }, '/b': { get: {} } };
  const { value } = await setUp(t, document(paths));
  const [broken, sound] = await value('return [await fails(shop.get_a()), await shop.get_b()]');
  assert.match(broken.message, /parameters\/Gone" leads nowhere/);
  assert.deepEqual(sound, {});
});

test('a document whose references multiply without end is refused', async (t) => {
  const Big = content({ description: 'x'.repeat(1 << 20) });
  const get = { responses: { 200: ref('Big', 'responses') } };
  const paths = Object.fromEntries(Array.from({ length: 5000 }, (_, i) => [`/${i}`, { get }]));
  const { value } = await setUp(t, document(paths, { components: { responses: { Big } } }));
  assert.match((await value('return fails(shop.get_0())')).message, /more than 256 MiB/);
});

test('hutch does not wait for a document that no program needs', async (t) => {
  const { value, config, server } = await setUp(t, YAML, { handle: () => {} });
  config.apis.slow = { spec: `${server.url}/never` };
  assert.equal(await value('return 1'), 1);
});

test('the gateway searches an API, and takes up a new one or a changed document', async (t) => {
  const { scratch, config, server } = await setUp(t, YAML);
  const gateway = await connect(t, scratch, { config: {} });
  const run = async (code) => allText(await gateway.execute(code));
  scratch.write('hutch.json', config);
  assert.equal(await run('return shop.listOrders()'), '{}');
  assert.match(await run('return hutch.search("list orders")'), /shop\.listOrders/);
  scratch.write('shop.spec', named('renamed'));
  scratch.write('hutch.json', config);
  assert.equal(await run('return shop.renamed()'), '{}');
  scratch.write('hutch.json', {});
  assert.equal(await run('return typeof shop'), 'undefined');
  assert.deepEqual(server.urls(), ['/orders', '/']);
});

test("the SDK takes `apis`, and tries a document's server again", async (t) => {
  let isUp = false;
  const handle = (request, response) => sendJson(response, named('get'), isUp ? 200 : 503);
  const { scratch, server } = await setUp(t, {}, { handle });
  const apis = { shop: { spec: `${server.url}/openapi.json` } };
  const sandbox = await createSandbox({ program, apis, store: scratch.path('store.db') });
  scratch.closeFirst(() => sandbox.dispose());
  assert.match((await sandbox.run({ code: 'return shop.get()' })).error.message, /HTTP 503/);
  isUp = true;
  await eventually(async () => (await sandbox.run({ code: 'return shop.get()' })).status === 'ok');
  assert.deepEqual(server.urls(), ['/openapi.json', '/openapi.json', '/']);
});
