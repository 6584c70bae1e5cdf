// Hashes and randomness.
import { host, timers } from '../core/core.unit.ts';
import { concat, isBufferSource, viewOf } from '../web/bytes.ts';
import { crypto as webcrypto } from '../web/crypto.unit.ts';
import { equalInConstantTime, hashes } from '../web/hashes.ts';
import { Buffer, MAX_LENGTH } from './buffer-class.unit.ts';
import { encode } from './encodings.ts';
import { checkInteger, outOfRange, withCode, wrongType } from './errors.ts';

type Callback<Value> = (error: null, value: Value) => void;

const HASHES = [
  'md5',
  'ripemd160',
  'sha1',
  'sha224',
  'sha256',
  'sha3-224',
  'sha3-256',
  'sha3-384',
  'sha3-512',
  'sha384',
  'sha512',
  'sha512-224',
  'sha512-256',
];
const RANDOM_INT_SPAN = 2 ** 48;

function nativeName(algorithm: string): string {
  if (typeof algorithm !== 'string') throw wrongType('algorithm', 'of type string', algorithm);
  const name = algorithm
    .toLowerCase()
    .replace(/^rsa-/, '')
    .replace('sha-', 'sha')
    .replace('/', '-');
  if (HASHES.includes(name)) return name;
  throw new Error(`Digest method not supported: ${algorithm}. These are: ${HASHES.join(', ')}`);
}

/** Always a copy. */
function toBytes(name: string, data: unknown, encoding?: string): Uint8Array {
  if (typeof data === 'string') return encode(data, encoding);
  if (isBufferSource(data)) return viewOf(data).slice();
  throw wrongType(name, 'of type string or an instance of Buffer, TypedArray, or DataView', data);
}

/** Keeps its input until the digest is asked for, so that no native state is in the guest's reach. */
class Hash {
  readonly #sum: (data: Uint8Array) => ArrayBuffer;
  #chunks: Uint8Array[] | undefined;

  constructor(sum: (data: Uint8Array) => ArrayBuffer, chunks: Uint8Array[] = []) {
    this.#sum = sum;
    this.#chunks = chunks;
  }

  get #input(): Uint8Array[] {
    if (this.#chunks) return this.#chunks;
    throw withCode('ERR_CRYPTO_HASH_FINALIZED', new Error('Digest already called'));
  }

  update(data: unknown, encoding?: string): this {
    this.#input.push(toBytes('data', data, encoding));
    return this;
  }

  copy(): Hash {
    return new Hash(this.#sum, [...this.#input]);
  }

  digest(encoding?: string): Buffer | string {
    const chunks = this.#input;
    this.#chunks = undefined;
    const sum = new Buffer(this.#sum(chunks.length === 1 ? chunks[0] : concat(chunks)));
    return encoding && encoding !== 'buffer' ? sum.toString(encoding) : sum;
  }
}

function createHash(algorithm: string, options?: { outputLength?: number }): Hash {
  const name = nativeName(algorithm);
  if (options?.outputLength !== undefined) throw new TypeError('outputLength is not supported');
  return new Hash((data) => hashes.digest(name, data));
}

function createHmac(algorithm: string, key: unknown, options?: { encoding?: string }): Hash {
  const name = nativeName(algorithm);
  const secret = toBytes('key', key, options?.encoding);
  return new Hash((data) => hashes.hmac(name, secret, data));
}

/** Returns the value, or hands it to the callback later if there is one. */
function deliver<Value>(value: Value, callback: unknown): Value | undefined {
  if (typeof callback !== 'function') return value;
  timers.setImmediate(callback as Callback<Value>, null, value);
  return undefined;
}

function randomFillSync<Target>(target: Target, offset = 0, size?: number): Target {
  const width = (target as Uint8Array)?.BYTES_PER_ELEMENT ?? 1;
  const bytes = viewOf(target, 'The buffer');
  const rest = bytes.subarray(checkInteger('offset', offset * width, 0, bytes.length));
  host.fillRandom(
    size === undefined
      ? rest
      : rest.subarray(0, checkInteger('size', size * width, 0, rest.length)),
  );
  return target;
}

function randomBytes(size: number, callback?: Callback<Buffer>): Buffer | undefined {
  return deliver(randomFillSync(new Buffer(checkInteger('size', size, 0, MAX_LENGTH))), callback);
}

/** `(min?, max, callback?)` */
function randomInt(...args: unknown[]): number | undefined {
  const callback = typeof args.at(-1) === 'function' ? args.pop() : undefined;
  const [min, max] = (args[1] === undefined ? [0, args[0]] : args) as number[];
  if (!Number.isSafeInteger(min)) throw wrongType('min', 'a safe integer', min);
  if (!Number.isSafeInteger(max)) throw wrongType('max', 'a safe integer', max);
  const span = max - min;
  if (span <= 0 || span >= RANDOM_INT_SPAN)
    throw outOfRange('max', 'above "min", by less than 2 ** 48', max);
  // Draws from the uneven top of the range are thrown away, so that no result is more likely.
  const words = new Uint16Array(3);
  for (;;) {
    host.fillRandom(words);
    const drawn = words[0] * 2 ** 32 + words[1] * 2 ** 16 + words[2];
    if (drawn < RANDOM_INT_SPAN - (RANDOM_INT_SPAN % span))
      return deliver(min + (drawn % span), callback);
  }
}

function timingSafeEqual(a: unknown, b: unknown): boolean {
  const [first, second] = [viewOf(a), viewOf(b)];
  if (first.length === second.length) return equalInConstantTime(first, second);
  throw withCode(
    'ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH',
    new RangeError('Input buffers must have the same byte length'),
  );
}

export default {
  createHash,
  createHmac,
  randomBytes,
  randomFillSync,
  randomInt,
  timingSafeEqual,
  webcrypto,
  getHashes: () => [...HASHES],
  getRandomValues: webcrypto.getRandomValues,
  hash: (algorithm: string, data: unknown, encoding = 'hex') =>
    createHash(algorithm).update(data).digest(encoding),
  randomUUID: webcrypto.randomUUID,
  subtle: webcrypto.subtle,
};
