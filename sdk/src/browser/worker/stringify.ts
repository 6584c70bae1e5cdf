// hutch hands out BigInts for large integers, so `JSON.stringify` must be able to write them back.
import { apply, defineHidden } from '../../../../guest/core/builtins.ts';

const { stringify: browserStringify, rawJSON } = JSON as JSON & { rawJSON?(text: string): unknown };

const toDigits = (value: unknown): unknown =>
  typeof value === 'bigint' ? rawJSON!(`${value}`) : value;

/** A lasting `toJSON` would hide BigInts from a program's own replacer. */
function stringifyWithToJson(args: unknown[]): string {
  defineHidden(BigInt.prototype, 'toJSON', function (this: bigint) {
    return toDigits(this.valueOf());
  });
  try {
    return apply(browserStringify, JSON, args);
  } finally {
    Reflect.deleteProperty(BigInt.prototype, 'toJSON');
  }
}

function stringify(value: unknown, replacer: unknown, space: string | number): string {
  if (typeof replacer === 'function') {
    const replaceThenWrite = function (this: unknown, ...member: unknown[]): unknown {
      return toDigits(apply(replacer, this, member));
    };
    return browserStringify(value, replaceThenWrite, space);
  }
  try {
    // First without any hook, which would put every value on the browser's slow path.
    return browserStringify(value, replacer as undefined, space);
  } catch (thrown) {
    const isAboutBigInt = thrown instanceof TypeError && thrown.message.includes('BigInt');
    if (!isAboutBigInt || 'toJSON' in BigInt.prototype) throw thrown;
    return stringifyWithToJson([value, replacer, space]);
  }
}

export function letJsonWriteBigInts(): void {
  if (rawJSON) defineHidden(JSON, 'stringify', stringify);
}
