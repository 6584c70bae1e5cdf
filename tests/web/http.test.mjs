import { attempt, compareWithNode } from './differential.mjs';

compareWithNode('URL', {
  parsing: () => {
    const inputs = [
      'https://a.test',
      'https://a.test:8080/x/y?q=1#h',
      'HTTP://A.Test:80/a/../b/./c',
      'https://a.test:443/',
      'http://a.test:443',
      'https://u:p@a.test/ é?é "\'#é `',
      'https://a.test/%2e%2E/x?#',
      'http://0x7f.1/',
      'http://a.1/',
      'http://[::ffff:1.2.3.4]:81/',
      'https://bücher.test/',
      'https://xn--bcher-kva.test',
      'https://xn--a.test',
      'file:///C|/a',
      'mailto:a@b.test',
      'data:text/plain,a b',
      'blob:https://a.test/1',
      'ws://a.test\\b',
      'git+ssh://h/p',
      '  http://a.test/\ta ',
      'http://a b/',
      'http://a.test:99999',
      'http://a.test:080',
      '',
      '/r?x',
      '//other.test/p',
      '/\\other.test',
      '../up',
      '?only',
      '#only',
      'nope',
      '/a/../b',
      "https://a.test/?a='",
      'https://a.test/\ud800',
    ];
    const fields =
      'href origin protocol username password host hostname port pathname search hash'.split(' ');
    return [undefined, 'https://base.test:8/d/e?f#g', 'bad'].flatMap((base) =>
      inputs.map((input) =>
        attempt(() => {
          const url = new URL(input, base);
          return fields.map((field) => url[field]).join(' ');
        }),
      ),
    );
  },
  // Node 20 departs from the standard on a malformed port, so own.test.mjs has those.
  setters: () =>
    'href protocol username password host hostname port pathname search hash'
      .split(' ')
      .flatMap((field) =>
        [
          '',
          '443',
          '81',
          ...(field === 'port' ? [] : ['http', 'b.test:9', '?a b', '#é']),
          ...(field === 'href' ? ['https://c.test/?z=1'] : []),
        ].map((value) =>
          attempt(() => {
            const url = new URL('https://u@a.test:8/p?q=1#h');
            const { searchParams } = url;
            url[field] = value;
            return `${field} ${url} ${searchParams}`;
          }),
        ),
      ),
  URLSearchParams: () => {
    const url = new URL('https://a.test/?b=2&a=%zz%C3%A9%FF+x&b=1&&c#h');
    const params = url.searchParams;
    const seen = [
      [...params],
      params.size,
      params.get('c'),
      params.get('none'),
      params.has('b', '1'),
    ];
    params.append('e', "!'()~*-._ &=é");
    params.set('b', 3);
    params.sort();
    url.hash = 'new';
    seen.push(url.href, JSON.stringify({ url }), [...params.keys()], [...params.values()]);
    for (const name of [...params.keys()]) params.delete(name);
    const inits = [
      { a: 1, b: [1, 2], c: undefined },
      new Map([['k', 'v']]),
      '?x=1',
      [['a', 'b']],
      new URLSearchParams('z=1'),
    ];
    return [seen, url.href, inits.map((init) => `${new URLSearchParams(init)}`)];
  },
  classes: () => {
    class Link extends URL {}
    const types = [
      URL,
      URLSearchParams,
      Headers,
      Request,
      Response,
      Blob,
      File,
      FormData,
      Event,
      AbortSignal,
      ReadableStream,
      DOMException,
      Buffer,
    ];
    return [
      types.map((type) => type.name),
      new Link('a:b') instanceof URL,
      String(new Headers()),
      URL.canParse('/x'),
      URL.canParse('/x', 'http://a.test'),
    ];
  },
});

compareWithNode('HTTP messages', {
  Headers: () => {
    const headers = new Headers([
      ['B', ' 2 '],
      ['a', '1'],
      ['Set-Cookie', 'x=1'],
      ['set-cookie', 'y=2'],
    ]);
    headers.append('A', 3);
    const copy = new Headers(headers);
    headers.delete('b');
    const bad = [{ 'a b': 1 }, { a: 'x\ny' }, { a: '€' }, [['a']], null, 'a'].map((init) =>
      attempt(() => new Headers(init)),
    );
    return [
      headers,
      copy,
      headers.get('set-cookie'),
      headers.getSetCookie(),
      headers.get('b'),
      bad,
    ];
  },
  'every kind of body': async () => {
    const bodies = () => [
      null,
      'é',
      '\ufeffx',
      12,
      Uint16Array.of(1, 2).subarray(1),
      new ArrayBuffer(2),
      new Blob(['b'], { type: 'A/B' }),
      new URLSearchParams({ a: 'b c' }),
      new Blob(['s']).stream(),
    ];
    const seen = [];
    for (const method of ['text', 'arrayBuffer']) {
      for (const body of bodies()) {
        const response = new Response(body);
        const copy = response.clone();
        seen.push([
          response.headers,
          await response[method](),
          response.bodyUsed,
          await attempt(() => response.text()),
          await copy.text(),
        ]);
      }
    }
    return seen;
  },
  'bodies as streams': async () => {
    const response = new Response('abc');
    const reader = response.body.getReader();
    const seen = [
      response.bodyUsed,
      await attempt(() => response.text()),
      (await reader.read()).value,
      response.bodyUsed,
    ];
    const used = new Response('x');
    await used.text();
    const strings = new Response(ReadableStream.from(['not bytes']));
    return [
      seen,
      used.body.locked,
      attempt(() => used.clone()),
      await attempt(() => strings.text()),
    ];
  },
  Request: async () => {
    const first = new Request('https://a.test/x?y', {
      method: 'post',
      body: '{"a":1}',
      headers: { x: 1 },
      redirect: 'manual',
    });
    const second = new Request(first, { method: 'PATCH' });
    const copy = second.clone();
    const bad = [
      ['/x'],
      ['https://u:p@a.test'],
      ...[
        { body: 'b' },
        { method: 'a b' },
        { method: 'trace' },
        { redirect: 'no' },
        { signal: 1 },
      ].map((init) => ['https://a.test', init]),
    ];
    return [
      first.method,
      first.bodyUsed,
      copy.url,
      copy.method,
      copy.redirect,
      copy.headers,
      copy.signal.aborted,
      await second.json(),
      await copy.text(),
      bad.map((args) => attempt(() => new Request(...args))),
    ];
  },
  Response: async () => {
    const made = [
      new Response(),
      Response.json({ a: 1 }, { status: 404, statusText: 'No' }),
      Response.error(),
      Response.redirect('https://a.test', 301),
    ];
    const bad = [
      () => new Response('', { status: 99 }),
      () => new Response('x', { status: 204 }),
      () => Response.json(undefined),
      () => Response.redirect('https://a.test', 200),
      () => made[3].headers.set('a', 'b'),
    ];
    return [
      made.map((r) => [r.status, r.ok, r.statusText, r.type, r.url, r.headers]),
      await made[1].json(),
      bad.map(attempt),
    ];
  },
  'Blob, File and FormData': async () => {
    const blob = new Blob(['añ', Uint8Array.of(65), new Blob(['z'])], { type: 'Text/Plain' });
    const form = new FormData();
    form.append('a"b', 'one\ntwo');
    form.append('file', blob, 'é.txt');
    form.append('n', 1);
    form.set('n', 2);
    const back = await new Response(form).formData();
    const file = back.get('file');
    return [
      blob.size,
      await blob.slice(-2).text(),
      [...back.keys()],
      back.get('a"b'),
      back.getAll('n'),
      file.name,
      file.type,
      await file.text(),
      await new Response(new URLSearchParams('a=1&a=2')).formData(),
      await attempt(() => new Response('x').formData()),
      new File([], 'f', { lastModified: 5 }).lastModified,
    ];
  },
});
