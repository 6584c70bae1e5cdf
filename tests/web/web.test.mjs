import { attempt, compareWithNode } from './differential.mjs';

compareWithNode('text and bytes', {
  TextEncoder: () =>
    ['', 'añ€😀', '\ud800x\udc00', undefined, 12].map((text) => new TextEncoder().encode(text)),
  encodeInto: () =>
    [0, 1, 2, 3, 6, 9, 10, 12].map((size) =>
      new TextEncoder().encodeInto('añ€😀', new Uint8Array(size)),
    ),
  'malformed UTF-8, whole and a byte at a time': () => {
    const bytes = [0x41, 0x80, 0x90, 0xa0, 0xbf, 0xc0, 0xc3, 0xe0, 0xed, 0xf0, 0xf4, 0xff];
    const inputs = bytes.flatMap((a) => bytes.flatMap((b) => bytes.map((c) => [a, b, c, 0x80])));
    return inputs.map((input) => {
      const decoder = new TextDecoder();
      const pieces = input.map((byte) => decoder.decode(Uint8Array.of(byte), { stream: true }));
      const fatal = attempt(() =>
        new TextDecoder('utf8', { fatal: true }).decode(Uint8Array.from(input)),
      );
      return [
        new TextDecoder().decode(Uint8Array.from(input)),
        pieces.join('') + decoder.decode(),
        fatal,
      ].join();
    });
  },
  'byte order marks and other encodings': () =>
    [
      ['utf-8', [0xef, 0xbb, 0xbf, 65]],
      ['utf-16', [0xff, 0xfe, 0x3d, 0xd8, 0, 0xde, 65]],
      ['UTF-16BE', [0xfe, 0xff, 0, 65, 0xdc, 0]],
      [' latin1 ', [65, 0xe9, 0xff]],
      ['nonsense', []],
    ].flatMap(([label, bytes]) =>
      [false, true].map((ignoreBOM) =>
        attempt(() => {
          const decoder = new TextDecoder(label, { ignoreBOM });
          return [decoder.encoding, decoder.decode(new DataView(Uint8Array.from(bytes).buffer))];
        }),
      ),
    ),
  'atob and btoa': () => [
    ['', 'aGk=', 'aGk', ' aG k= ', '/+8=', '*', 'a', 'aGk==', 'a-_a', 'aG=k'].map((text) =>
      attempt(() => atob(text)),
    ),
    ['', 'hi', '\0ÿ', '€', null].map((text) => attempt(() => btoa(text))),
  ],
});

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
    const fields = [
      'href',
      'origin',
      'protocol',
      'username',
      'password',
      'host',
      'hostname',
      'port',
      'pathname',
      'search',
      'hash',
    ];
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
    [
      'href',
      'protocol',
      'username',
      'password',
      'host',
      'hostname',
      'port',
      'pathname',
      'search',
      'hash',
    ].flatMap((field) =>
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

compareWithNode('events, streams, clones and crypto', {
  EventTarget: () => {
    const seen = [];
    const target = new (class extends EventTarget {})();
    const controller = new AbortController();
    const listener = (event) => seen.push([event.type, event.detail, event.target === target]);
    target.addEventListener('x', listener, { signal: controller.signal });
    target.addEventListener('x', listener);
    target.addEventListener(
      'x',
      { handleEvent: (event) => event.preventDefault() },
      { once: true },
    );
    seen.push(target.dispatchEvent(new CustomEvent('x', { detail: 1, cancelable: true })));
    controller.abort();
    seen.push(target.dispatchEvent(new Event('x', { cancelable: true })));
    return seen;
  },
  AbortSignal: async () => {
    const controller = new AbortController();
    const timeout = AbortSignal.timeout(1);
    const any = AbortSignal.any([controller.signal, timeout]);
    const keepAlive = setInterval(() => {}, 50);
    await new Promise((resolve) => (any.onabort = resolve));
    clearInterval(keepAlive);
    controller.abort(null);
    return [
      any.reason,
      any.reason === timeout.reason,
      controller.signal.aborted,
      AbortSignal.abort().reason,
      attempt(() => any.throwIfAborted()),
      await attempt(() => fetch('https://a.invalid/', { signal: any })),
    ];
  },
  DOMException: () =>
    [new DOMException(), new DOMException('m', 'AbortError')].map((e) => [
      e,
      e.code,
      e instanceof Error,
      e.ABORT_ERR,
      DOMException.URL_MISMATCH_ERR,
    ]),
  streams: async () => {
    const upper = new TransformStream({
      transform: (chunk, out) => out.enqueue(chunk.toUpperCase()),
    });
    const [left, right] = ReadableStream.from(['a\ud83d', '\ude00', 'é'])
      .pipeThrough(new TextEncoderStream())
      .pipeThrough(new TextDecoderStream())
      .pipeThrough(upper)
      .tee();
    const seen = [];
    for await (const chunk of left) seen.push(chunk);
    await right.pipeTo(new WritableStream({ write: (chunk) => void seen.push(chunk) }));
    return [
      seen,
      (await new Blob(['abc']).stream().getReader({ mode: 'byob' }).read(new Uint8Array(2))).value,
    ];
  },
  structuredClone: () => {
    const buffer = new ArrayBuffer(4);
    const value = {
      date: new Date(5),
      map: new Map([[{}, new Set([1n])]]),
      pattern: /a/gi,
      views: [new Uint8Array(buffer, 1), new Uint16Array(buffer)],
      error: new RangeError('r', { cause: 1 }),
      instance: new (class {
        x = -0;
      })(),
      ['__proto__']: 1,
      toString: 2,
    };
    const cycle = [];
    cycle.push(cycle);
    const [copy, cycleCopy] = structuredClone([value, cycle]);
    const moved = structuredClone(buffer, { transfer: [buffer] });
    return [
      copy,
      copy.error.cause,
      copy.views[0].buffer === copy.views[1].buffer,
      cycleCopy[0] === cycleCopy,
      moved,
      buffer.byteLength,
      [() => {}, Symbol(), new WeakMap(), Promise.resolve()].map((item) =>
        attempt(() => structuredClone({ item })),
      ),
    ];
  },
  subtle: async () => {
    const data = new TextEncoder().encode('abc');
    const seen = [await attempt(() => crypto.subtle.digest('MD5', data))];
    for (const hash of ['SHA-1', 'sha-256', { name: 'SHA-384' }, 'SHA-512']) {
      const key = await crypto.subtle.importKey('raw', data, { name: 'HMAC', hash }, true, [
        'sign',
        'verify',
      ]);
      const signature = await crypto.subtle.sign('HMAC', key, data);
      const { k, alg } = await crypto.subtle.exportKey('jwk', key);
      seen.push([
        await crypto.subtle.digest(hash, data),
        signature,
        k,
        alg,
        key.algorithm.hash,
        await crypto.subtle.verify('HMAC', key, signature, data),
        await crypto.subtle.verify('HMAC', key, data, data),
      ]);
    }
    const key = await crypto.subtle.generateKey({ name: 'HMAC', hash: 'SHA-512' }, false, [
      'verify',
    ]);
    return [seen, key.algorithm.length, await attempt(() => crypto.subtle.sign('HMAC', key, data))];
  },
  randomness: () => [
    /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(crypto.randomUUID()),
    new Set(crypto.getRandomValues(new BigUint64Array(50))).size,
    [new Float32Array(1), new Uint8Array(65537)].map((array) =>
      attempt(() => crypto.getRandomValues(array)),
    ),
  ],
  performance: () => {
    performance.mark('a', { startTime: 2 });
    performance.mark('b', { startTime: 5 });
    return [
      performance.measure('m', 'a', 'b').duration,
      performance.getEntriesByType('mark').length,
      Math.abs(performance.timeOrigin + performance.now() - Date.now()) < 60_000,
    ];
  },
});
