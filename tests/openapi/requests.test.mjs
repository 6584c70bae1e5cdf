// From a function's argument to the request that the document describes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { content, document, ref, setUp } from './support.mjs';

const get = (operationId, ...parameters) => ({ get: { operationId, parameters } });
const post = (operationId, requestBody) => ({ post: { operationId, requestBody } });

// The style examples of the OpenAPI specification: a string, an array and an object.
// prettier-ignore
const STYLES = [
  ['path', 'simple', false, '/blue', '/blue,black', '/R,100,G,200'],
  ['path', 'simple', true, '/blue', '/blue,black', '/R=100,G=200'],
  ['path', 'label', false, '/.blue', '/.blue,black', '/.R,100,G,200'],
  ['path', 'label', true, '/.blue', '/.blue.black', '/.R=100.G=200'],
  ['path', 'matrix', false, '/;c=blue', '/;c=blue,black', '/;c=R,100,G,200'],
  ['path', 'matrix', true, '/;c=blue', '/;c=blue;c=black', '/;R=100;G=200'],
  ['query', undefined, undefined, '?c=blue', '?c=blue&c=black', '?R=100&G=200'],
  ['query', 'form', false, '?c=blue', '?c=blue,black', '?c=R,100,G,200'],
  ['query', 'spaceDelimited', undefined, '?c=blue', '?c=blue%20black', '?c=R%20100%20G%20200'],
  ['query', 'pipeDelimited', false, '?c=blue', '?c=blue%7Cblack', '?c=R%7C100%7CG%7C200'],
  ['query', 'deepObject', true, '?c=blue', '?c%5B0%5D=blue&c%5B1%5D=black', '?c%5BR%5D=100&c%5BG%5D=200'],
];

test('each style is written as the specification shows', async (t) => {
  const paths = STYLES.map(([place, style, explode], i) => [
    place === 'path' ? `/${i}/{c}` : `/${i}`,
    get(`f${i}`, { name: 'c', in: place, style, explode }),
  ]);
  const { value, server } = await setUp(t, document(Object.fromEntries(paths)));
  await value(`for (let i = 0; i < ${STYLES.length}; i++)
    for (const c of ['blue', ['blue', 'black'], { R: 100, G: 200 }]) await shop['f' + i]({ c })`);
  assert.deepEqual(
    server.urls(),
    STYLES.flatMap((row, i) => row.slice(3).map((end) => `/${i}${end}`)),
  );
});

test('values keep their meaning in the query, headers and cookies', async (t) => {
  const find = get(
    'find',
    { name: 'q', in: 'query' },
    { name: 'id', in: 'query', schema: { type: 'integer' } },
    { name: 'path', in: 'query', allowReserved: true },
    { name: 'filter', in: 'query', ...content({ type: 'object' }) },
    { name: 'none', in: 'query' },
    { name: 'X-Tags', in: 'header' },
    { name: 'theme', in: 'cookie' },
  );
  const { value, server } = await setUp(t, document({ '/find': find }), {
    entry: (url) => ({ baseUrl: `${url}/v1/?v=2`, headers: { Cookie: 'own=1' } }),
  });
  await value(`await shop.find({ q: 'é &=#+', id: 9007199254740993n, path: 'a/b&c', none: null,
    filter: { a: [1] }, 'X-Tags': ['a b', 2], theme: 'x; admin=1' })`);
  const [{ url, headers }] = server.requests;
  assert.equal(
    url,
    '/v1/find?q=%C3%A9%20%26%3D%23%2B&id=9007199254740993&path=a/b%26c&filter=%7B%22a%22%3A%5B1%5D%7D&v=2',
  );
  assert.deepEqual([headers['x-tags'], headers.cookie], ['a b,2', 'own=1; theme=x%3B%20admin%3D1']);
});

test('parameters come by reference and from the path, and clashes get their location', async (t) => {
  const id = (place) => ({ name: 'id', in: place });
  const paths = {
    '/a/{id}/{undeclared}': {
      parameters: [ref('Alias', 'parameters'), { name: 'tags', in: 'query' }],
      put: {
        operationId: 'put',
        parameters: [
          id('header'),
          id('query'),
          { name: 'body', in: 'query' },
          { name: 'tags', in: 'query', explode: false },
        ],
        requestBody: ref('Any', 'requestBodies'),
      },
    },
  };
  const components = {
    parameters: { Alias: ref('Id', 'parameters'), Id: id('path') },
    requestBodies: { Any: content({}) },
  };
  const { value, server } = await setUp(t, document(paths, { components }));
  await value(`await shop.put({ id: 1, query_id: 2, header_id: 3, query_body: 4, body: 5,
    tags: [6, 7], undeclared: 8 })`);
  const [{ method, url, headers, body }] = server.requests;
  assert.deepEqual(
    [method, url, headers.id, `${body}`],
    ['PUT', '/a/1/8?id=2&body=4&tags=6,7', '3', '5'],
  );
});

test('a parameter cannot change the path, the host or a header', async (t) => {
  const headers = ['X-Note', 'Host', 'x-key', 'Authorization', 'X-HTTP-Method-Override'];
  const paths = {
    '/{id}': get(
      'get',
      { name: 'id', in: 'path' },
      { name: 'more', in: 'query' },
      { name: 'limit', in: 'query' },
      ...headers.map((name) => ({ name, in: 'header' })),
    ),
    '/pair/{a}{b}': get('pair'),
    '.localhost/': get('elsewhere'),
  };
  const { value, server } = await setUp(t, document(paths), {
    entry: { headers: { 'X-Key': 'mine' }, checkInput: false },
  });
  const refused = await value(`
    for (const id of ['../admin', '/x', 'a?b#c', '%2e%2e', 'a\\\\b']) await shop.get({ id });
    const calls = [{}, { id: '' }, { id: [] }, { id: '.' }, { id: '..' }, 'text',
      { id: 1, 'X-Note': 'a\\r\\nX-Key: yours' }, { id: 1, 'X-Note': 'a\\0b' },
      { id: 1, more: { limit: 1 } }, { id: 1, more: { _method: 'DELETE' } },
      ...${JSON.stringify(headers.slice(1))}.map((name) => ({ id: 1, [name]: 'x' })),
    ].map(shop.get);
    calls.push(shop.pair({ a: '.', b: '.' }));
    return [await Promise.all(calls.map(fails)), await fails(shop.elsewhere())]`);
  assert.deepEqual(server.urls(), ['/..%2Fadmin', '/%2Fx', '/a%3Fb%23c', '/%252e%252e', '/a%5Cb']);
  assert.deepEqual([...new Set(refused[0].map(({ name }) => name))], ['TypeError']);
  assert.match(refused[1].message, /does not start with \//);
});

test('a wrong argument is refused before anyone is asked, and readOnly is not required', async (t) => {
  const Order = {
    type: 'object',
    required: ['id', 'item'],
    properties: {
      id: { type: 'integer', readOnly: true },
      item: { type: 'string', nullable: true },
    },
  };
  const paths = { '/': post('add', { required: true, ...content(ref('Order')) }) };
  const { value, server } = await setUp(t, document(paths, { components: { schemas: { Order } } }));
  const errors = await value(
    `return Promise.all([{}, { body: {} }, { body: { item: 1 } }].map(shop.add).map(fails))`,
    { flags: ['--approve', 'none'] },
  );
  [/body: required/, /body\.item: required/, /body\.item: expected string/].forEach((pattern, i) =>
    assert.match(errors[i].message, pattern),
  );
  await value('await shop.add({ body: { item: null } })');
  const [{ headers, body }] = server.requests;
  assert.deepEqual([headers['content-type'], `${body}`], ['application/json', '{"item":null}']);
});

test('form, text, binary and absent bodies', async (t) => {
  const encoding = { meta: { style: 'deepObject', explode: true }, csv: { explode: false } };
  const paths = {
    '/form': post('form', content({}, 'application/x-www-form-urlencoded', { encoding })),
    '/text': post('text', content({ type: 'object' }, 'application/xml')),
    '/bytes': post('bytes', content({ type: 'string', format: 'binary' }, 'image/*')),
    '/patch': post('patch', {
      content: { 'text/plain': {}, 'application/merge-patch+json': {} },
    }),
    '/none': post('none'),
  };
  const { value, server } = await setUp(t, document(paths));
  const error = await value(`
    await shop.form({ body: { a: 'x&y', n: [1, 2], csv: [1, 2], meta: { k: { j: 1 } }, o: { p: 1 }, z: null } });
    await shop.text({ body: '<a/>' });
    await shop.bytes({ body: new Uint8Array([0, 255, 10]) });
    await shop.bytes({ body: 'AAAA' });
    await shop.patch({ body: { a: null } });
    await shop.none();
    return fails(shop.bytes({ body: { a: 1 } }))`);
  const form = 'a=x%26y&n=1&n=2&csv=1,2&meta%5Bk%5D%5Bj%5D=1&o=%7B%22p%22%3A1%7D';
  assert.deepEqual(
    server.requests.map(({ headers, body }) => [headers['content-type'], body.toString('latin1')]),
    [
      ['application/x-www-form-urlencoded', form],
      ['application/xml', '<a/>'],
      ['application/octet-stream', '\x00\xff\n'],
      ['application/octet-stream', 'AAAA'],
      ['application/merge-patch+json', '{"a":null}'],
      [undefined, ''],
    ],
  );
  assert.equal(server.requests.at(-1).headers['content-length'], '0');
  assert.match(error.message, /a string or a Uint8Array/);
});

test("a multipart body is one that Node's own parser reads", async (t) => {
  const file = { type: 'string', format: 'binary' };
  const Upload = { allOf: [{ properties: { note: file, files: { type: 'array', items: file } } }] };
  const encoding = { note: { contentType: 'text/markdown' } };
  const paths = {
    '/': post('upload', content(ref('Upload'), 'multipart/form-data', { encoding })),
  };
  const spec = document(paths, { components: { schemas: { Upload } } });
  const { value, server } = await setUp(t, spec);
  const errors = await value(`const bytes = Buffer.from([65, 0, 255]), loop = {};
    await shop.upload({ body: { note: '# hi', tags: ['a', 1], meta: { at: new Date(0) }, no: undefined,
      files: [bytes, { data: bytes, filename: 'a"\\r\\n.png', type: 'image/png' }] } });
    loop.loop = loop;
    const bodies = [{ note: { data: '', type: 'a\\r\\nX: y' } }, { loop }, { map: new Map() }];
    return Promise.all(bodies.map((body) => fails(shop.upload({ body }))))`);
  assert.equal(server.requests.length, 1);
  const [{ headers, body }] = server.requests;
  const form = await new Response(body, { headers }).formData();
  const show = async (part) =>
    part.name
      ? [part.name, part.type, Buffer.from(await part.arrayBuffer()).toString('hex')]
      : part;
  assert.deepEqual(await Promise.all([...form.values()].map(show)), [
    ['note', 'text/markdown', '23206869'],
    'a',
    '1',
    '{"at":"1970-01-01T00:00:00.000Z"}',
    ['files', 'application/octet-stream', '4100ff'],
    ['a"\r\n.png', 'image/png', '4100ff'],
  ]);
  [/control character/, /contains itself/, /Map/].forEach((pattern, i) =>
    assert.match(errors[i].message, pattern),
  );
});
