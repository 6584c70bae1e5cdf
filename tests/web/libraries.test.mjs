// The less used parts of events, util, url, Headers and TextDecoder.
import { attempt, compareWithNode } from './differential.mjs';

compareWithNode('events', {
  listeners: () => {
    const events = require('events');
    const emitter = new events();
    const [f, g, log] = [() => {}, () => {}, []];
    emitter.on('newListener', (name, listener) => log.push(['new', name, listener === f]));
    emitter.on('removeListener', (name) => log.push(['gone', name]));
    emitter.on('x', f).once('x', f).prependListener('x', g);
    const counts = [f, g, undefined].map((listener) => emitter.listenerCount('x', listener));
    emitter.emit('x');
    emitter.removeAllListeners('x');
    const target = new EventTarget();
    target.addEventListener('x', f);
    events.setMaxListeners(3, target, emitter);
    return [
      [
        counts,
        log,
        emitter.eventNames(),
        emitter.on === emitter.addListener,
        emitter.off === emitter.removeListener,
      ],
      [
        events.getEventListeners(target, 'x')[0] === f,
        events.getMaxListeners(target),
        events.getMaxListeners(emitter),
      ],
      [
        () => emitter.on('x'),
        () => emitter.off('x', 1),
        () => emitter.setMaxListeners(-1),
        () => emitter.setMaxListeners('1'),
        () => events.getEventListeners({}),
      ].map(attempt),
    ];
  },
  errors: async () => {
    const events = require('events');
    const emitter = new events({ captureRejections: true });
    const log = [];
    emitter.on(events.errorMonitor, (error) => log.push(['monitor', error]));
    for (const given of ['text', { a: 1 }, undefined, new RangeError('own')]) {
      try {
        emitter.emit('error', given);
      } catch (error) {
        log.push([error, error.code, error.context]);
      }
    }
    emitter.on('x', () => Promise.reject(new Error('late')));
    emitter.emit('x');
    log.push(await events.once(emitter, 'error'));
    const handled = new Promise(
      (resolve) => (emitter[events.captureRejectionSymbol] = (...args) => resolve(args)),
    );
    emitter.emit('x', 1);
    return [log, await handled];
  },
  'on, and aborts': async () => {
    const events = require('events');
    const log = [];
    const emitter = Object.assign(new events(), {
      pause: () => log.push('pause'),
      resume: () => log.push('resume'),
    });
    const items = events.on(emitter, 'x', { highWaterMark: 2 });
    for (const n of [1, 2, 3]) emitter.emit('x', n);
    for (let i = 0; i < 3; i++) log.push(await items.next());
    const waiting = items.next();
    log.push(await items.return(), await waiting, emitter.eventNames());
    await events.on(emitter, 'y').return();
    const controller = new AbortController();
    events.addAbortListener(controller.signal, () => log.push('heard'));
    events.addAbortListener(controller.signal, () => log.push('disposed'))[Symbol.dispose]();
    controller.abort();
    return [
      log,
      emitter.eventNames(),
      await attempt(() => events.once(emitter, 'x', { signal: 1 })),
    ];
  },
});

compareWithNode('util', {
  'deep equality': () => {
    const assert = require('assert');
    const withField = (object) => Object.assign(object, { extra: 1 });
    const pairs = [
      [Promise.resolve(1), Promise.resolve(1)],
      [new WeakMap(), new WeakMap()],
      [new WeakSet(), new WeakSet()],
      [new Blob(['a']), new Blob(['a'])],
      [/a/g, Object.assign(/a/g, { lastIndex: 1 })],
      [new Date(NaN), new Date(NaN)],
      [new AggregateError([1]), new AggregateError([2])],
      [new Error('a'), new Error('a', { cause: undefined })],
      [Uint8Array.of(1), withField(Uint8Array.of(1))],
      [Float64Array.of(0), Float64Array.of(-0)],
      [Float32Array.of(NaN), Float32Array.of(NaN)],
      [Buffer.of(1), Uint8Array.of(1)],
      [new Proxy([1], {}), [1]],
      [Object.create(Date.prototype), Object.create(Date.prototype)],
      [new Set([1]), new Set(['1'])],
      [new Map([[1, {}]]), new Map([[1, {}]])],
      [Object(1), Object(2)],
      [{ [Symbol.iterator]: 1 }, {}],
      [new (class A {})(), {}],
      [new URL('a:b'), new URL('a:c')],
      [[undefined], new Array(1)],
    ];
    return pairs.map(([a, b], index) => [
      index,
      require('util').isDeepStrictEqual(a, b),
      attempt(() => assert.deepEqual(a, b)),
    ]);
  },
  'deep equality of Blobs': () =>
    require('util').isDeepStrictEqual(new Blob(['a']), new Blob(['bb'])),
  'types go by what an object is, not by what it inherits': () => {
    const { types } = require('util');
    const values = [
      Object.create(Map.prototype),
      Object.setPrototypeOf(new Map(), null),
      { [Symbol.toStringTag]: 'AsyncFunction' },
      new Proxy(new Date(), {}),
      Object.create(Error.prototype),
      new TypeError(),
      Object(1n),
      Object(Symbol()),
      new Float16Array(),
      new DataView(new ArrayBuffer(0)),
      new SharedArrayBuffer(0),
      async function* () {},
      (function* () {})(),
      (async function* () {})(),
      async () => {},
      new Set().keys(),
      new Map().entries(),
      /a/,
      Promise.resolve(),
      1,
      null,
      (function () {
        return arguments;
      })(),
    ];
    return [
      Object.keys(types).sort(),
      values.map((value) =>
        Object.keys(types)
          .filter((name) => types[name](value))
          .sort(),
      ),
    ];
  },
  'printing a Proxy runs none of its traps': () => {
    const { inspect, format } = require('util');
    const calls = [];
    const spy = new Proxy({}, { get: (_, trap) => void calls.push(trap) });
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    const proxies = [{ a: 1 }, [1], new Map([[1, 2]]), function f() {}].map(
      (target) => new Proxy(target, spy),
    );
    return [
      inspect(proxies),
      format('%s %O', proxies[0], proxies[1]),
      inspect(proxy),
      inspect(new Proxy({ a: 1 }, {}), { showProxy: true }),
      calls,
    ];
  },
  'promisify and callbackify': async () => {
    const { promisify, callbackify, inherits } = require('util');
    const original = Object.assign(
      function add(a, done) {
        done(null, a + 1);
      },
      { extra: 1 },
    );
    const [promised, called] = [
      promisify(original),
      callbackify(async function nothing(a) {
        throw a;
      }),
    ];
    const error = await new Promise((resolve) => called(0, resolve));
    return [
      [
        promised.name,
        promised.length,
        promised.extra,
        await promised(1),
        promisify(promised) === promised,
      ],
      [called.name, called.length, error.code, error.reason],
      [
        () => promisify(Object.assign(() => {}, { [promisify.custom]: 1 })),
        () => inherits(original),
        () => inherits(original, {}),
      ].map(attempt),
    ];
  },
  parsers: () => {
    const util = require('util');
    const options = { n: { type: 'string', short: 'n' }, all: { type: 'boolean', default: false } };
    const types = [
      'Text/HTML; Charset="a\\"b" x; q=1 ;q=2; e=; =x; y',
      ' a/b ',
      'a/b;c=""',
      'a',
      'a/',
      '/b',
      'a b/c',
    ];
    return [
      [['-n5', 'x'], ['--all', '--', '-n'], ['--no']].map((args) =>
        attempt(() => util.parseArgs({ args, options, allowPositionals: true })),
      ),
      util.parseEnv('# note\nB=1 # why\nexport A = "x\\ny"\nC=\'#\nz\'\n\nD=\nE=`a"b`\r\nB=2=3'),
      types.map((text) =>
        attempt(() => {
          const type = new util.MIMEType(text);
          return [type.essence, [...type.params], `${type}`];
        }),
      ),
      [
        util.styleText('red', 'a'),
        util.styleText(['bold', 'red'], 'a', { validateStream: false }),
        attempt(() => util.styleText('no', 'a')),
      ],
    ];
  },
});

compareWithNode('URLs and lists of pairs', {
  'file URLs': () => {
    const url = require('url');
    const everyCharacter = Array.from({ length: 129 }, (_, code) => String.fromCharCode(code)).join(
      '',
    );
    return [
      [`/${everyCharacter}`, '/a/../b/', '/', '//a/b', '/a ', '/%2e', 1].map((path) =>
        attempt(() => url.pathToFileURL(path).href),
      ),
      [
        'file:///a%20b/%C3%A9',
        'file://h/a',
        'file://localhost/a',
        'file:///a%2Fb',
        'http://a/',
        'a',
        1,
      ].map((given) => attempt(() => url.fileURLToPath(given))),
      ['http://a/', 'https://u:p%40@[::1]:8/a?b#c'].map((href) => ({
        ...url.urlToHttpOptions(new URL(href)),
      })),
      [url.parse('a:b') instanceof url.Url, new url.Url().format()],
    ];
  },
  'for...in sees the members': () =>
    [new URL('a:b'), new URLSearchParams(), new Headers(), new AbortController()].map((object) => {
      const keys = [];
      for (const key in object) keys.push(key);
      return keys.sort();
    }),
  'iterators are live, and outlast a break': () =>
    [new Headers({ a: '1', c: '3' }), new URLSearchParams('a=1&c=3'), new FormData()].map(
      (list) => {
        const [seen, keys] = [[], list.keys()];
        list.set('a', '1');
        for (const key of keys) if (seen.push(key)) break;
        list.append('b', '2');
        seen.push(...keys);
        list.forEach((_, key) => seen.push(key) && list.delete('a'));
        return [
          seen,
          String(keys),
          list
            .entries()
            .map(([key]) => key)
            .toArray(),
          list[Symbol.iterator] === list.entries,
        ];
      },
    ),
  printing: () => {
    const { inspect } = require('util');
    const params = new URLSearchParams('b=2&b=3');
    const long = new URLSearchParams({ a: 'x'.repeat(70), b: 'y'.repeat(70) });
    return [
      params,
      params.keys(),
      params.entries(),
      new URLSearchParams(),
      new URLSearchParams().keys(),
      long,
      long.entries(),
      { a: { b: { c: params } } },
      new URL('http://a/?b=1'),
      new Headers({ b: '1', 'X-A': '2' }),
    ].map((value) => inspect(value));
  },
  'missing and malformed arguments': () => {
    const [params, headers] = [new URLSearchParams('a=1'), new Headers()];
    const nameOf = (run) => String(attempt(run)).slice(0, 16);
    return [
      [
        () => params.get(),
        () => params.append('a'),
        () => params.forEach(),
        () => params.get('a', 0),
        () => new URLSearchParams([[1]]),
        () => new URLSearchParams([{}]),
        () => new URL(),
        () => URL.canParse(),
      ].map(attempt),
      [
        () => headers.get(),
        () => headers.set('a'),
        () => headers.append('a', undefined),
        () => new Headers([['a']]),
        () => new Headers(null),
      ].map(nameOf),
      attempt(() => {
        try {
          return new URL('a', 'b');
        } catch (error) {
          return [error.input, error.base];
        }
      }),
    ];
  },
  URLPattern: () => {
    const pattern = new URLPattern({ pathname: '/orders/:id(\\d+)/*' });
    return [
      pattern.test('https://a.test/orders/x/y'),
      pattern.exec('https://a.test/orders/7/y').pathname.groups.id,
    ];
  },
});

compareWithNode('legacy encodings', {
  'single bytes': () => {
    const bytes = Uint8Array.from({ length: 256 }, (_, byte) => byte);
    // docs/guest-apis.md lists these.
    const ICU_DIFFERS = {
      'windows-1253': [0xaa],
      'windows-1255': [0xca],
      'koi8-u': [0xae, 0xbe],
      'windows-874': [0xdb, 0xdc, 0xdd, 0xde, 0xfc, 0xfd, 0xfe, 0xff],
    };
    const parts = [2, 3, 4, 5, 6, 7, 8, 10, 13, 14, 15, 16].map((part) =>
      `iso8859-${part}`.replace('iso8859-16', 'iso-8859-16'),
    );
    const pages = [0, 1, 2, 3, 4, 5, 6, 7, 8].map((page) => `cp125${page}`);
    const labels = [
      ...parts,
      ...pages,
      'latin1',
      'logical',
      '866',
      'KOI8',
      'koi8-u',
      ' mac ',
      'x-mac-cyrillic',
      'tis-620',
      'x-user-defined',
    ];
    return labels.map((label) => {
      const decoder = new TextDecoder(label);
      const known = bytes.filter((byte) => !ICU_DIFFERS[decoder.encoding]?.includes(byte));
      return [decoder.encoding, decoder.decode(known)];
    });
  },
  'several bytes to a character, whole and a byte at a time': () =>
    Object.entries({
      gb2312: 'c4e3bac38081308130',
      gb18030: '9439fc36a2e3',
      big5: 'a741a66e',
      sjis: '82b182f1b15c',
      'euc-jp': 'a4b3a4f38eb1',
      'iso-2022-jp': '1b2442243324731b284241',
      korean: 'bec8b3e7',
      'utf-16': 'fffe3dd800de4100',
      'utf-16be': 'feffd83dde00',
    }).map(([label, hex]) => {
      const [decoder, bytes] = [new TextDecoder(label), Buffer.from(hex, 'hex')];
      const pieces = Array.from(bytes, (byte) =>
        decoder.decode(Uint8Array.of(byte), { stream: true }),
      );
      const cut = bytes.subarray(0, -1);
      return [
        decoder.encoding,
        pieces.join('') + decoder.decode(),
        decoder.decode(bytes),
        decoder.decode(cut),
        attempt(() => new TextDecoder(label, { fatal: true }).decode(cut)),
      ];
    }),
  'unknown labels': () =>
    ['utf-7', 'replacement', 'iso-2022-kr', 'utf-32', ''].map((label) =>
      attempt(() => new TextDecoder(label)),
    ),
});
