// Hashes and randomness.
import { host, timers } from '../core/core.unit.ts';
import { viewOf } from '../web/bytes.ts';
import { crypto as webcrypto } from '../web/crypto.unit.ts';
import { equalInConstantTime, hashes } from '../web/hashes.ts';
import { Buffer, MAX_LENGTH } from './buffer-class.unit.ts';
import { checkInteger, outOfRange, withCode, wrongType } from './errors.ts';
import { Hash, toBytes } from './hash.ts';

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

function createHash(algorithm: string, options?: { outputLength?: number }): Hash {
  const name = nativeName(algorithm);
  if (options?.outputLength !== undefined) throw new TypeError('outputLength is not supported');
  return new Hash(hashes.open(name));
}

function createHmac(algorithm: string, key: unknown, options?: { encoding?: string }): Hash {
  const name = nativeName(algorithm);
  const secret = toBytes('key', key, options?.encoding);
  return new Hash(hashes.open(name, secret));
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
  return deliver(randomFillSync(Buffer.alloc(checkInteger('size', size, 0, MAX_LENGTH))), callback);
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
