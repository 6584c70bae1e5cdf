// crypto.subtle: digests and HMAC.
import { host } from '../core/core.unit.ts';
import { fromBase64, toBase64Url, viewOf, type BufferSource, type ByteArray } from './bytes.ts';
import { digestOf, equalInConstantTime } from './hashes.ts';
import { defineInterface, domException, showing } from './idl.ts';

type Algorithm = string | { name: string };
type HmacParameters = { name: string; hash: Algorithm; length?: number };
type Jwk = { kty?: string; k?: string; alg?: string; ext?: boolean; key_ops?: string[] };

const HASHES = ['SHA-1', 'SHA-256', 'SHA-384', 'SHA-512'];
const INTERNAL = Symbol();

const unsupported = (what: string): Error =>
  domException(
    `${what} is not supported. crypto.subtle has digest and HMAC, with ${HASHES.join(', ')}`,
    'NotSupportedError',
  );

function nameOf(algorithm: Algorithm, supported: string[]): string {
  const name = typeof algorithm === 'string' ? algorithm : algorithm?.name;
  if (name === undefined) throw new TypeError('The algorithm needs a name');
  if (supported.includes(`${name}`.toUpperCase())) return `${name}`.toUpperCase();
  throw unsupported(`The algorithm ${name}`);
}

function hashOf(parameters: HmacParameters): string {
  nameOf(parameters, ['HMAC']);
  return nameOf(parameters.hash, HASHES);
}

const nativeName = (hash: string): string => `sha${hash.slice(4)}`;

interface Key {
  secret: ByteArray;
  hash: string;
  extractable: boolean;
  usages: string[];
}

let keyOf: (key: CryptoKey) => Key;

export class CryptoKey {
  readonly #key: Key;

  static {
    keyOf = (key) => {
      if (key instanceof CryptoKey) return key.#key;
      throw new TypeError('The key must be a CryptoKey');
    };
  }

  constructor(token: symbol, key: Key) {
    if (token !== INTERNAL) throw new TypeError('Illegal constructor');
    this.#key = key;
  }

  get type(): string {
    return 'secret';
  }
  get extractable(): boolean {
    return this.#key.extractable;
  }
  get usages(): string[] {
    return [...this.#key.usages];
  }

  get algorithm(): object {
    return { name: 'HMAC', hash: { name: this.#key.hash }, length: this.#key.secret.length * 8 };
  }
}
defineInterface(CryptoKey, 'CryptoKey', showing('type', 'extractable', 'algorithm', 'usages'));

function makeKey(
  secret: ByteArray,
  parameters: HmacParameters,
  extractable: boolean,
  uses: Iterable<string>,
): CryptoKey {
  const usages = [...new Set(uses)];
  if (!usages.length || usages.some((usage) => usage !== 'sign' && usage !== 'verify')) {
    throw domException('The usages of an HMAC key are sign, verify or both', 'SyntaxError');
  }
  if (!secret.length) throw domException('Zero-length key is not supported', 'DataError');
  if ((parameters.length ?? secret.length * 8) !== secret.length * 8) {
    throw domException('Invalid key length', 'DataError');
  }
  return new CryptoKey(INTERNAL, {
    secret,
    hash: hashOf(parameters),
    extractable: !!extractable,
    usages,
  });
}

function readJwk({ kty, k, alg }: Jwk, hash: string): ByteArray {
  if (kty === 'oct' && typeof k === 'string' && (!alg || alg === `HS${hash.slice(4)}`)) {
    return fromBase64(k);
  }
  throw domException(`The JWK is not an HMAC key for ${hash}`, 'DataError');
}

function authenticate(
  usage: string,
  algorithm: Algorithm,
  key: CryptoKey,
  data: BufferSource,
): ArrayBuffer {
  nameOf(algorithm, ['HMAC']);
  const { secret, hash, usages } = keyOf(key);
  if (!usages.includes(usage))
    throw domException(`Unable to use this key to ${usage}`, 'InvalidAccessError');
  return digestOf(nativeName(hash), viewOf(data), secret);
}

class SubtleCrypto {
  async digest(algorithm: Algorithm, data: BufferSource): Promise<ArrayBuffer> {
    return digestOf(nativeName(nameOf(algorithm, HASHES)), viewOf(data));
  }

  async generateKey(
    parameters: HmacParameters,
    extractable: boolean,
    usages: string[],
  ): Promise<CryptoKey> {
    const blockBits = HASHES.indexOf(hashOf(parameters)) < 2 ? 512 : 1024;
    const secret = new Uint8Array((parameters.length ?? blockBits) >>> 3);
    host.fillRandom(secret);
    return makeKey(secret, parameters, extractable, usages);
  }

  async importKey(
    format: string,
    data: BufferSource | Jwk,
    parameters: HmacParameters,
    extractable: boolean,
    usages: string[],
  ): Promise<CryptoKey> {
    const hash = hashOf(parameters);
    if (format !== 'raw' && format !== 'jwk') throw unsupported(`The key format ${format}`);
    const secret = format === 'raw' ? viewOf(data, 'The key').slice() : readJwk(data as Jwk, hash);
    return makeKey(secret, parameters, extractable, usages);
  }

  async exportKey(format: string, key: CryptoKey): Promise<ArrayBuffer | Jwk> {
    const { secret, hash, extractable } = keyOf(key);
    if (!extractable) throw domException('key is not extractable', 'InvalidAccessError');
    if (format === 'raw') return secret.slice().buffer;
    if (format !== 'jwk') throw unsupported(`The key format ${format}`);
    const k = toBase64Url(secret);
    return { key_ops: key.usages, ext: true, kty: 'oct', k, alg: `HS${hash.slice(4)}` };
  }

  async sign(algorithm: Algorithm, key: CryptoKey, data: BufferSource): Promise<ArrayBuffer> {
    return authenticate('sign', algorithm, key, data);
  }

  async verify(
    algorithm: Algorithm,
    key: CryptoKey,
    signature: BufferSource,
    data: BufferSource,
  ): Promise<boolean> {
    const expected = new Uint8Array(authenticate('verify', algorithm, key, data));
    return equalInConstantTime(expected, viewOf(signature, 'The signature'));
  }
}
defineInterface(SubtleCrypto, 'SubtleCrypto');

for (const method of ['encrypt', 'decrypt', 'deriveBits', 'deriveKey', 'wrapKey', 'unwrapKey']) {
  Object.assign(SubtleCrypto.prototype, { [method]: () => Promise.reject(unsupported(method)) });
}

export const subtle = new SubtleCrypto();
