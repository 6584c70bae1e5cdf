// node:stream, node:readline, node:zlib and the compression streams.
import assert from 'node:assert/strict';
import test from 'node:test';
import zlib from 'node:zlib';
import { Scratch } from '../support/hutch.mjs';
import { attempt, compareWithNode } from './differential.mjs';

compareWithNode('node:stream', {
  'a pipeline of classes and generators': async () => {
    const { Readable, Transform, Writable, PassThrough } = require('stream');
    const seen = [];
    class Upper extends Transform {
      _transform(chunk, _, done) {
        done(null, `${chunk}`.toUpperCase());
      }
    }
    await require('stream/promises').pipeline(
      Readable.from(['a', 'é']),
      new Upper(),
      async function* (source) {
        for await (const chunk of source) yield `${chunk}!`;
      },
      new PassThrough({ encoding: 'utf8' }),
      new Writable({ write: (chunk, _, done) => done(null, seen.push(chunk)) }),
    );
    const numbers = await Readable.from([1, 2, 3, 4])
      .filter((n) => n % 2)
      .map(async (n) => n * 2)
      .toArray();
    return [
      Buffer.concat(seen).toString(),
      numbers,
      new Readable().readableHighWaterMark,
      new Upper() instanceof require('events'),
    ];
  },
  failures: () => {
    const { Readable, PassThrough, promises } = require('stream');
    const ended = new PassThrough().end();
    return Promise.all(
      [
        () =>
          promises.pipeline(
            Readable.from(
              (function* () {
                yield 'a';
                throw new RangeError();
              })(),
            ),
            new PassThrough(),
          ),
        () =>
          promises.pipeline(new PassThrough(), new PassThrough(), { signal: AbortSignal.abort() }),
        () => promises.finished(new PassThrough().destroy()),
        () => new Promise((_, reject) => ended.on('error', reject).write('a')),
        () => new PassThrough().write(1),
      ].map(attempt),
    );
  },
  "to and from the web's streams": async () => {
    const { Readable, Writable, Duplex, PassThrough, duplexPair, promises } = require('stream');
    const { text } = require('stream/consumers');
    const seen = [];
    await promises.pipeline(
      Readable.from(['a']),
      Writable.fromWeb(new WritableStream({ write: (chunk) => void seen.push(`${chunk}`) })),
    );
    const through = new PassThrough();
    const passed = text(through);
    await ReadableStream.from('bc').pipeTo(Writable.toWeb(through));
    const [left, right] = duplexPair();
    left.end('pair');
    return [
      seen,
      await passed,
      await text(Readable.fromWeb(new Blob(['d']).stream())),
      await new Response(Readable.toWeb(Readable.from([Buffer.from('e')]))).text(),
      await text(Readable.from(['f']).pipe(Duplex.fromWeb(new TransformStream()))),
      await text(ReadableStream.from(['g']).pipeThrough(Duplex.toWeb(new PassThrough()))),
      await text(right),
      await attempt(() =>
        text(Readable.fromWeb(new ReadableStream({ pull: (out) => out.error(new RangeError()) }))),
      ),
    ];
  },
  'a hash is a stream too': async () => {
    const { createHash, createHmac } = require('crypto');
    const [piped, keyed, direct] = [
      createHash('sha256'),
      createHmac('md5', 'key'),
      createHash('sha1'),
    ];
    await require('stream/promises').pipeline(require('stream').Readable.from(['a', 'b']), piped);
    direct.end('ab');
    return [
      piped.digest('hex'),
      await require('stream').Readable.from(['a']).pipe(keyed).setEncoding('hex').toArray(),
      direct.read(),
    ];
  },
});

compareWithNode('node:readline', {
  'lines, wherever the chunks are cut': () => {
    const bytes = Buffer.from('a\r\n\né\r€\n\r\nb\u2028last');
    return Promise.all(
      [1, 2, 3, 99].map((size) => {
        const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) =>
          bytes.subarray(i * size, (i + 1) * size),
        );
        const input = require('stream').Readable.from(chunks);
        return Array.fromAsync(require('readline').createInterface({ input, crlfDelay: Infinity }));
      }),
    );
  },
  'events, questions and failures': async () => {
    const { PassThrough } = require('stream');
    const [input, output, broken, log] = [
      new PassThrough(),
      new PassThrough(),
      new PassThrough(),
      [],
    ];
    const lines = require('readline/promises').createInterface({ input, output });
    lines.on('line', (line) => log.push(line));
    const answer = lines.question('name? ');
    input.end('Ada\nrest\n');
    await require('events').once(lines, 'close');
    const failing = Array.fromAsync(require('readline').createInterface(broken));
    broken.destroy(new RangeError());
    return [
      await answer,
      log,
      `${output.read()}`,
      await attempt(() => lines.question('')),
      await attempt(() => failing),
    ];
  },
});

compareWithNode('node:zlib', {
  'each format, by call and by stream': () => {
    const zlib = require('zlib');
    const text = 'héllo '.repeat(40_000);
    const kinds = [
      ['Gzip', 'Gunzip'],
      ['Deflate', 'Inflate'],
      ['DeflateRaw', 'InflateRaw'],
      ['Gzip', 'Unzip'],
      ['Deflate', 'Unzip'],
    ];
    return Promise.all(
      kinds.map(async ([pack, unpack]) => {
        const verb = (name) => name[0].toLowerCase() + name.slice(1);
        const packed = zlib[`${verb(pack)}Sync`](text, { level: 9 });
        const streamed = require('stream')
          .Readable.from([text, text])
          .pipe(zlib[`create${pack}`]())
          .pipe(new zlib[unpack]());
        return [
          `${await require('util').promisify(zlib[verb(unpack)])(packed)}` === text,
          (await require('stream/consumers').text(streamed)) === text + text,
          zlib[`${verb(pack)}Sync`]('', {}),
        ];
      }),
    );
  },
  'damaged and unusual input': () => {
    const zlib = require('zlib');
    const packed = zlib.gzipSync('tea');
    const dictionary = Buffer.from('teatime');
    const withDictionary = zlib.deflateSync('tea', { dictionary });
    const streamed = (bytes) => require('stream/consumers').text(zlib.createGunzip().end(bytes));
    const inputs = [
      [packed, packed],
      [packed, Buffer.alloc(3)],
      [packed, Buffer.from('junk')],
      [packed.subarray(0, -3)],
      [Buffer.from('plain text')],
      [Buffer.alloc(0)],
    ].map((parts) => Buffer.concat(parts));
    return Promise.all(
      [
        ...inputs.flatMap((bytes) => [() => zlib.gunzipSync(bytes), () => streamed(bytes)]),
        () => zlib.gunzipSync(packed.subarray(0, -3), { finishFlush: zlib.constants.Z_SYNC_FLUSH }),
        () => zlib.gunzipSync(packed, { maxOutputLength: 2 }),
        () => zlib.inflateSync(withDictionary),
        () => zlib.inflateSync(withDictionary, { dictionary }),
        () => zlib.inflateSync(withDictionary, { dictionary: Buffer.of(1) }),
        () => zlib.gzipSync('a', { level: 10 }),
        () => zlib.gzipSync(1),
        () => [
          zlib.crc32('tea'),
          zlib.crc32(Buffer.from('a'), zlib.crc32('te')),
          zlib.crc32('', 5),
        ],
      ].map(attempt),
    );
  },
  'flush sends what has been written so far': async () => {
    const zlib = require('zlib');
    const gzip = zlib.createGzip();
    gzip.write('early');
    await new Promise((resolve) => gzip.flush(resolve));
    return zlib.gunzipSync(gzip.read(), { finishFlush: zlib.constants.Z_SYNC_FLUSH });
  },
  'CompressionStream and DecompressionStream': () => {
    const through = (parts, ...stages) =>
      new Response(
        stages.reduce((source, stage) => source.pipeThrough(stage), new Blob(parts).stream()),
      ).text();
    const nameOf = (promise) => promise.catch((error) => error.name);
    const packed = require('zlib').gzipSync('tea');
    return Promise.all([
      ...['gzip', 'deflate', 'deflate-raw'].map((format) =>
        through(['tea'], new CompressionStream(format), new DecompressionStream(format)),
      ),
      ...[[packed], ['plain text'], [packed.subarray(0, -1)]].map((parts) =>
        nameOf(through(parts, new DecompressionStream('gzip'))),
      ),
      attempt(() => new CompressionStream('zip')),
    ]);
  },
});

test('a small gzip file is expanded no faster than it is read', async (t) => {
  const packed = zlib.gzipSync(Buffer.alloc(40 << 20)).toString('base64');
  const code = `let size = 0;
    for await (const chunk of require('zlib').createGunzip().end(Buffer.from('${packed}', 'base64'))) size += chunk.length;
    return size`;
  assert.equal(await new Scratch(t).value(code, { flags: ['--memory-mb', '16'] }), 40 << 20);
});

test('a stream can be piped to process.stdout', async (t) => {
  const { logs, status } = await new Scratch(t).run(`
    const { Readable, promises } = require('stream');
    await promises.pipeline(Readable.from(['one\\n']), process.stdout);
    await promises.pipeline(Readable.from([Buffer.from('two\\n')]), process.stdout);`);
  assert.deepEqual([status, logs.map(({ text }) => text)], ['ok', ['one', 'two']]);
});
