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
