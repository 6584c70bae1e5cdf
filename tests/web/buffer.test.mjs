// Buffer with every mix of usual and odd arguments.
import { attempt, compareWithNode } from './differential.mjs';

compareWithNode("Buffer's arguments", {
  from: () => {
    const memory = Uint8Array.of(1, 2, 3, 4).buffer;
    const odd = [undefined, null, NaN, -1, 0, 1.5, '1', 4, 5];
    const sources = [
      { length: 2, 0: 257, 1: '3' },
      { length: '2' },
      { length: -1 },
      new String('ab'),
      new DataView(memory),
      [1.9, -1, 'x'],
      { valueOf: () => 'ab' },
      { [Symbol.toPrimitive]: () => 'ab' },
      { type: 'Buffer', data: [1] },
      {},
      null,
      undefined,
      true,
      () => {},
    ];
    return [
      sources.map((source) => attempt(() => Buffer.from(source))),
      odd.map((offset) =>
        odd.map((length) =>
          attempt(() => Buffer.from(memory, offset, length))
            .toString()
            .slice(0, 17),
        ),
      ),
      [[], [1], [1, 1], [9], [0, 9], [-1]].map((args) =>
        attempt(() => Buffer.copyBytesFrom(Uint16Array.of(1, 258, 3), ...args)),
      ),
      [
        Buffer.of(1, 2),
        Buffer('ab'),
        Buffer(2),
        new Buffer([1]),
        Uint8Array.prototype.slice.call(Buffer.of(1, 2), 1),
      ],
      odd.map((size) => [
        attempt(() => Buffer.alloc(size)),
        attempt(() => Buffer.concat([Buffer.of(1, 2)], size)),
      ]),
    ];
  },
  'its shape, as packages see it': () => {
    const buffer = Buffer.alloc(2);
    function Child(size) {
      return Buffer(size);
    }
    Child.prototype = Object.create(Buffer.prototype);
    return [
      Object.keys(Buffer).sort(),
      [
        Buffer.name,
        buffer.constructor === Buffer,
        buffer instanceof Buffer,
        Buffer.isBuffer(Child(1)),
        Object.getPrototypeOf(Buffer) === Uint8Array,
      ],
      [
        buffer.parent === buffer.buffer,
        buffer.offset,
        buffer.utf8Write('é'),
        buffer.hexSlice(0, 2),
        buffer.toLocaleString('hex'),
      ],
    ];
  },
  'malformed text': () => {
    const bytes = [0x41, 0x80, 0xbf, 0xc0, 0xc2, 0xe0, 0xa0, 0xed, 0xef, 0xf0, 0x90, 0xf4, 0xff];
    const triples = bytes.flatMap((a) =>
      bytes.flatMap((b) => bytes.map((c) => Buffer.of(a, b, c, 0x80))),
    );
    const texts = [
      '',
      'Y',
      'YQ',
      'YQ=',
      'YQ===',
      'Y Q\n',
      'YWJ*j',
      '=YQ',
      'YWJjZ',
      'é1',
      '1g23',
      'a\udc00',
      '-_+/',
    ];
    return [
      triples.map((triple) => `${triple}${require('buffer').isUtf8(triple)}`),
      ['base64', 'base64url', 'hex', 'utf8', 'ucs2', 'nope'].map((encoding) =>
        texts.map((text) => [
          attempt(() => Buffer.from(text, encoding)),
          Buffer.byteLength(text, encoding),
        ]),
      ),
    ];
  },
  ranges: () => {
    const odd = [undefined, null, NaN, -1, 0, 1.5, '1', 3, 6, 7];
    const changed = (change) => {
      const buffer = Buffer.from('abcdef');
      return attempt(() => [change(buffer), buffer]);
    };
    return odd.flatMap((a) =>
      odd.map((b) => [
        `${a} ${b}`,
        changed((buffer) => buffer.toString('utf8', a, b)),
        changed((buffer) => buffer.write('xé€', a, b)),
        changed((buffer) => buffer.fill('xy', a, b)),
        changed((buffer) => buffer.fill(1, a, b)),
        changed((buffer) => Buffer.from('wxyz').copy(buffer, a, b)),
        changed((buffer) => Buffer.from('wxyz').copy(buffer, 1, a, b)),
        changed((buffer) => buffer.compare(Buffer.from('abc'), a, b)),
        changed((buffer) => buffer.compare(Buffer.from('bcd'), 0, 2, a, b)),
      ]),
    );
  },
  filling: () =>
    [
      [''],
      ['zz', 'hex'],
      ['é', 'latin1'],
      ['é', 'ucs2'],
      [true],
      [null],
      [{}],
      [-1],
      [Uint8Array.of()],
      [Uint16Array.of(258)],
      ['a', 'nope'],
      ['a', 0, 1, 5],
    ].map((args) => attempt(() => Buffer.alloc(3, 9).fill(...args))),
  searching: () => {
    const buffer = Buffer.from('\u6100\u6200a\u0061b', 'utf16le');
    const needles = [
      'a',
      'ab',
      '',
      97,
      97.9,
      353,
      -159,
      Buffer.of(0x61, 0),
      Buffer.of(0x61),
      {},
      undefined,
    ];
    return [undefined, 'utf16le', 'latin1'].flatMap((encoding) =>
      needles.map((needle) => [
        `${encoding} ${JSON.stringify(needle)}`,
        ...[undefined, null, NaN, {}, -3, -99, 0, 2.7, 4, 10, 99].map((from) =>
          attempt(
            () =>
              `${buffer.indexOf(needle, from, encoding)} ${buffer.lastIndexOf(needle, from, encoding)}`,
          ),
        ),
      ]),
    );
  },
  numbers: () => {
    const values = [
      0,
      -1.5,
      127.5,
      255.5,
      '7',
      NaN,
      null,
      -129,
      2 ** 31,
      -3e9,
      2 ** 47,
      5n,
      -5n,
      2n ** 63n,
      2n ** 64n - 1n,
      2n ** 64n,
    ];
    const writers = Object.keys(Buffer.prototype).filter((name) => /^write[A-Z]/.test(name));
    return writers.sort().map((name) => [
      name,
      values.map((value) =>
        attempt(() => {
          const buffer = Buffer.alloc(9);
          return [buffer[name](value, 1, 6), buffer, buffer[name.replace('write', 'read')](1, 6)];
        }),
      ),
      [undefined, -1, 0.5, '0', 9].map((offset) =>
        attempt(() => Buffer.alloc(9)[name.replace('write', 'read')](offset, 2)),
      ),
    ]);
  },
  'printing and transcoding': () => {
    const { inspect } = require('util');
    const module = require('buffer');
    const shown = [
      inspect(Buffer.alloc(0)),
      inspect(Object.assign(Buffer.of(1), { a: 'b' })),
      inspect(Buffer.alloc(51)),
    ];
    module.INSPECT_MAX_BYTES = 1;
    shown.push(inspect(Buffer.of(1, 2, 3)));
    module.INSPECT_MAX_BYTES = 50;
    const text = Buffer.from('aé€');
    return [
      shown,
      ['ascii', 'latin1', 'utf16le', 'hex'].map((to) =>
        attempt(() => module.transcode(text, 'utf8', to)),
      ),
    ];
  },
});
