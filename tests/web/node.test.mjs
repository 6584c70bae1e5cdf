import { attempt, compareWithNode } from './differential.mjs';

compareWithNode('Buffer', {
  encodings: () =>
    ['utf8', 'utf16le', 'latin1', 'ascii', 'hex', 'base64', 'BASE64URL', 'nope'].map((encoding) => [
      ['', 'añ€😀', '\ud800', 'c0ffeeZ1', 'a-_/+ b\nc', 'aGk=aGk=', 'abc'].map((text) =>
        attempt(() => Buffer.from(text, encoding)),
      ),
      attempt(() => Buffer.from([0, 0xfb, 0xff, 0xc3, 0xa9, 0x3d, 0xd8]).toString(encoding)),
      attempt(() => Buffer.from('abcdef').toString(encoding, 1, 5)),
    ]),
  'making them': () => {
    const memory = Uint8Array.of(1, 2, 3, 4);
    const [shared, copied] = [Buffer.from(memory.buffer, 1, 2), Buffer.from(memory)];
    shared.slice(1)[0] = 9;
    return [
      memory,
      copied,
      Buffer.from(Uint16Array.of(257)),
      Buffer.from(JSON.parse(JSON.stringify(shared))),
      Buffer.alloc(5, 'ab'),
      Buffer.alloc(2, 257),
      Buffer.alloc(3, 'ff', 'hex'),
      Buffer.concat([shared, memory], 3),
      Buffer.concat([shared], 4),
      shared.subarray(1),
      shared.map((byte) => byte + 1),
      Buffer.byteLength('€'),
      Buffer.isBuffer(memory),
      `${Buffer.from('text')}`,
      [
        () => Buffer.from(1),
        () => Buffer.alloc(-1),
        () => Buffer.alloc('1'),
        () => Buffer.concat(['a']),
      ].map(attempt),
    ];
  },
  'searching and comparing': () => {
    const text = Buffer.from('abcabcé');
    return [
      ['bc', 99, '', 'é', 'x', Buffer.from('a')].flatMap((needle) =>
        [undefined, 2, -3, 99, -99].map((from) => [
          text.indexOf(needle, from),
          text.lastIndexOf(needle, from),
        ]),
      ),
      text.includes('6263', 'hex'),
      text.equals(text.slice()),
      text.compare(text, 0, 3, 3, 6),
      ['b', 'ab', 'a'].map((s) => Buffer.from(s)).sort(Buffer.compare),
    ];
  },
  writing: () =>
    [
      (b) => b.write('€€'),
      (b) => b.write('abc', 3),
      (b) => b.write('ffee', 1, 'hex'),
      (b) => b.write('abc', 1, 1),
      (b) => b.write('a', 9),
      (b) => b.fill('xy', 1),
      (b) => Buffer.from('abcdef').copy(b, 1, 2),
      (b) => b.fill(1, 0, 1).swap16(),
      (b) => b.swap64(),
    ].map((write) => {
      const buffer = Buffer.alloc(4);
      return [attempt(() => write(buffer)), buffer];
    }),
  numbers: () =>
    [
      'Int8',
      'UInt8',
      ...[
        'Int16',
        'Uint16',
        'Int32',
        'UInt32',
        'BigInt64',
        'BigUInt64',
        'Float',
        'Double',
        'Int',
        'UInt',
      ].flatMap((t) => [`${t}LE`, `${t}BE`]),
    ].map((type) =>
      [-2, 100, 70000, 2 ** 40].map((number) =>
        attempt(() => {
          const buffer = Buffer.alloc(10);
          const end = buffer[`write${type}`](
            type.startsWith('Big') ? BigInt(number) : number,
            1,
            5,
          );
          return [
            type,
            end,
            buffer,
            buffer[`read${type}`](1, 5),
            attempt(() => buffer[`read${type}`](10, 5)),
          ];
        }),
      ),
    ),
  megabytes: () => {
    const big = Buffer.alloc(2 << 20, 'añ€😀 ');
    return ['base64', 'base64url', 'hex', 'latin1', 'utf16le'].map((encoding) =>
      Buffer.from(big.toString(encoding), encoding).equals(big),
    );
  },
});

compareWithNode("Node's modules", {
  path: async () => {
    const { default: path, join } = await import('node:path');
    const names = ['', '.', '/', '/a/b.tar.gz', 'a//b/../c/', '../.x', '/..', 'a.'];
    return [
      names.map((name) => [
        path.normalize(name),
        path.dirname(name),
        path.basename(name, '.gz'),
        path.extname(name),
        path.parse(name),
        join(name, '..', 'z'),
        path.resolve('/r', name),
        path.relative('/a/c', `/${name}`),
      ]),
      path.format({ dir: 'd', name: 'n', ext: 'txt' }),
      (await import('path/posix')).sep,
    ];
  },
  querystring: async () => {
    const querystring = await import('querystring');
    return [
      querystring.parse('a=1&a=2&b=%E2%82%AC+x&c&d=%zz'),
      querystring.parse('a:1;b:2', ';', ':'),
      querystring.stringify({ a: [1, 'é '], b: null, c: true, d: {} }),
    ];
  },
  url: async () => {
    const url = await import('node:url');
    return [
      url.URL === URL,
      Object.entries(url.parse('https://u:p@A.test:8/p a?x=1&x=2#h', true)).sort(([a], [b]) =>
        a < b ? -1 : 1,
      ),
      url.resolve('/a/b', '../c'),
      url.format({ protocol: 'https', host: 'a.test', query: { a: 'b c' } }),
      url.format(new URL('https://u:p@bücher.test/?q#h'), { unicode: true, fragment: false }),
      url.pathToFileURL('/a b#').href,
      url.fileURLToPath('file:///a%20b'),
      url.domainToASCII('Bücher.test'),
      url.domainToASCII('a b'),
      url.domainToUnicode('xn--bcher-kva.test'),
    ];
  },
  string_decoder: async () => {
    const { StringDecoder } = await import('string_decoder');
    return ['utf8', 'utf16le', 'base64', 'hex'].map((encoding) => {
      const decoder = new StringDecoder(encoding);
      const bytes = Buffer.from('a€😀é', encoding === 'utf16le' ? encoding : 'utf8').subarray(
        0,
        -1,
      );
      const pieces = [...bytes].map((byte) => decoder.write(Buffer.of(byte)));
      // Node lets half a surrogate pair out early when it gets UTF-16 a byte at a time.
      return [encoding === 'utf16le' ? pieces.join('') : pieces, decoder.end()];
    });
  },
  events: async () => {
    const { default: EventEmitter, on, once } = await import('node:events');
    const emitter = new (class extends EventEmitter {})();
    const seen = [EventEmitter.EventEmitter === EventEmitter, new EventEmitter().constructor.name];
    emitter.once('a', (x) => seen.push(x)).prependListener('a', () => seen.push('first'));
    const [next, all] = [once(emitter, 'a'), on(emitter, 'a', { close: ['end'] })];
    seen.push(emitter.emit('a', 1, 2), emitter.emit('a', 3), emitter.emit('end'), await next);
    for await (const args of all) seen.push(args);
    const failing = attempt(() => once(emitter, 'never'));
    emitter.emit('error', new RangeError());
    return [
      seen,
      await failing,
      emitter.eventNames(),
      attempt(() => emitter.emit('error', new TypeError())),
      await attempt(() => once(emitter, 'a', { signal: AbortSignal.abort() })),
    ];
  },
  timers: async () => {
    const timers = await import('node:timers/promises');
    const controller = new AbortController();
    const aborted = attempt(() => timers.setTimeout(60_000, 0, { signal: controller.signal }));
    controller.abort();
    const seen = [
      await timers.setTimeout(1, 'a'),
      await timers.setImmediate('b'),
      await aborted,
      (await import('timers')).setTimeout === setTimeout,
    ];
    for await (const tick of timers.setInterval(1, 'c')) if (seen.push(tick) > 5) break;
    return seen;
  },
  crypto: async () => {
    const { createHash, createHmac, randomBytes, randomInt, timingSafeEqual, webcrypto } =
      await import('node:crypto');
    const names = [
      'md5',
      'ripemd160',
      'sha1',
      'sha224',
      'SHA-256',
      'sha384',
      'sha512',
      'sha512-224',
      'sha512-256',
      'sha3-224',
      'sha3-256',
      'sha3-384',
      'sha3-512',
    ];
    const hash = createHash('sha1').update('a');
    return [
      names.map((name) => [
        createHash(name).update('é').update('ff', 'hex').digest('base64url'),
        ['', 'k'.repeat(200)].map((key) => createHmac(name, key).update(Buffer.of(1)).digest()),
      ]),
      hash.copy().update('b').digest('hex'),
      hash.digest(),
      randomBytes(3).length,
      new Set(Array.from({ length: 200 }, () => randomInt(-1, 2))).size,
      webcrypto === crypto,
      [
        () => hash.digest(),
        () => createHash('nope'),
        () => createHash('md5').update(1),
        () => randomInt(1, 1),
        () => timingSafeEqual(Buffer.of(1), Buffer.of(2)),
        () => timingSafeEqual(Buffer.of(1), Buffer.of()),
      ].map(attempt),
    ];
  },
  'deep equality': async () => {
    const { default: assert } = await import('node:assert');
    const { isDeepStrictEqual } = await import('node:util');
    const make = () => {
      const cycle = {};
      cycle.a = cycle;
      return [
        0,
        -0,
        NaN,
        '0',
        null,
        undefined,
        [],
        [undefined],
        new Array(1),
        {},
        Object.create(null),
        { a: 1 },
        { a: '1' },
        { a: undefined },
        cycle,
        new Date(1),
        new Date(2),
        /a/,
        /a/g,
        new Set([{ a: 1 }, 2]),
        new Set([2, { a: 2 }]),
        new Map([[{}, 1]]),
        new Map([[{}, '1']]),
        Uint8Array.of(1),
        Buffer.of(1),
        Int8Array.of(1),
        new Error('a'),
        new TypeError('a'),
        Object(1),
        Object(2),
        new URL('a:b'),
        new URL('a:c'),
      ];
    };
    const others = make();
    return make().map((a) =>
      others
        .map((b) => `${+isDeepStrictEqual(a, b)}${+!attempt(() => assert.deepEqual(a, b))}`)
        .join(' '),
    );
  },
  assert: async () => {
    const { default: assert } = await import('node:assert/strict');
    const fails = () => {
      throw Object.assign(new TypeError('bad'), { code: 'X' });
    };
    const messageOf = (run) => {
      try {
        return run();
      } catch (error) {
        return [error.message, error.operator, error.generatedMessage];
      }
    };
    return [
      [
        TypeError,
        RangeError,
        /bad/,
        /good/,
        { code: 'X', message: /b/ },
        { code: 'Y' },
        (e) => e.code === 'X',
        () => false,
        undefined,
      ].map((expected) => attempt(() => assert.throws(fails, expected))),
      [
        () => assert(0, 'mine'),
        () => assert.equal(1, '1'),
        () => assert.fail(),
        () => assert.match('a', /b/),
        () => assert.throws(() => {}, TypeError),
        () => assert.doesNotThrow(fails),
        () => assert.ifError(new Error('e')),
        () => assert.ok(0, new RangeError('own')),
      ].map((run) => [attempt(run), messageOf(run)[0]]),
      messageOf(() => assert.equal(1, 2)),
      await attempt(() => assert.rejects(async () => fails(), TypeError)),
      await attempt(() => assert.rejects(Promise.resolve())),
    ];
  },
  util: async () => {
    const util = await import('node:util');
    const values = [
      new Date(),
      /a/,
      Promise.resolve(),
      new Map(),
      new Error(),
      Buffer.of(),
      async () => {},
      Object(1),
      null,
      1,
    ];
    const tests = [
      'isDate',
      'isRegExp',
      'isPromise',
      'isMap',
      'isNativeError',
      'isTypedArray',
      'isUint8Array',
      'isAsyncFunction',
      'isNumberObject',
      'isBoxedPrimitive',
    ];
    return [
      tests.map((name) => values.findIndex(util.types[name])),
      await util.promisify((a, done) => done(null, a + 1))(1),
      await util.promisify(setTimeout)(1, 'slept'),
      await attempt(util.promisify((done) => done(new RangeError()))),
      await new Promise((resolve) =>
        util.callbackify(async (a) => a)(3, (...args) => resolve(args)),
      ),
      util.format('%s %d %j', 'a', 1, { b: 2 }),
      util.inspect({ a: { b: { c: 1 } } }, { depth: 0 }),
      util.inspect.custom,
      [
        Buffer.from('ab'),
        Buffer.alloc(52),
        new URL('https://a.test/?a=1'),
        new Blob(['a']),
        new AbortController(),
      ].map((value) => util.inspect(value)),
    ];
  },
});
