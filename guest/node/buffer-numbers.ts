// Buffer's readUInt32BE, writeDoubleLE and the rest.
import { defineVisible } from '../core/core.unit.ts';
import { checkInteger, outOfBounds, outOfRange, wrongType } from './errors.ts';

type Numeric = number | bigint;

/** Node's name, DataView's name and the size. */
const TYPES = [
  ['Int8', 'Int8', 1],
  ['UInt8', 'Uint8', 1],
  ['Int16', 'Int16', 2],
  ['UInt16', 'Uint16', 2],
  ['Int32', 'Int32', 4],
  ['UInt32', 'Uint32', 4],
  ['BigInt64', 'BigInt64', 8],
  ['BigUInt64', 'BigUint64', 8],
  ['Float', 'Float32', 4],
  ['Double', 'Float64', 8],
] as const;

function viewAt(bytes: Uint8Array, offset: number, size: number): DataView {
  if (bytes.length < size) {
    checkInteger('offset', offset, -Infinity, Infinity);
    throw outOfBounds();
  }
  checkInteger('offset', offset, 0, bytes.length - size);
  return new DataView(bytes.buffer, bytes.byteOffset + offset, size);
}

function checkFits(value: Numeric, size: number, signed: boolean): void {
  const count = 2 ** (size * 8);
  const least = signed ? -count / 2 : 0;
  // A double cannot hold the largest 64-bit integer, so that is compared with the next one up.
  const isAbove = size === 8 ? value >= least + count : value > least + count - 1;
  if (value < least || isAbove)
    throw outOfRange('value', `>= ${BigInt(least)} and <= ${BigInt(least + count) - 1n}`, value);
}

function define(prototype: object, name: string, method: unknown): void {
  defineVisible(prototype, name, method);
  if (name.includes('UInt')) defineVisible(prototype, name.replace('UInt', 'Uint'), method);
}

function defineFixed(
  prototype: object,
  [name, type, size]: (typeof TYPES)[number],
  order: string,
): void {
  const little = order === 'LE';
  const [getter, setter] = [`get${type}`, `set${type}`] as const;
  const [isInteger, isSigned, isBig] = [
    name.includes('Int'),
    !name.includes('UInt'),
    name.includes('Big'),
  ];
  define(prototype, `read${name}${order}`, function (this: Uint8Array, offset = 0): Numeric {
    return viewAt(this, offset, size)[getter](0, little);
  });
  define(
    prototype,
    `write${name}${order}`,
    function (this: Uint8Array, given: Numeric, offset = 0): number {
      const value = isBig ? given : +(given as number);
      if (isInteger) checkFits(value, size, isSigned);
      if (isBig && typeof value !== 'bigint') throw new TypeError('The value must be a BigInt');
      viewAt(this, offset, size)[setter](0, value as never, little);
      return offset + size;
    },
  );
}

/** Integers of one to six bytes. */
function defineSized(prototype: object, name: 'Int' | 'UInt', order: string): void {
  const place = (index: number, size: number): number =>
    order === 'LE' ? index : size - 1 - index;
  define(
    prototype,
    `read${name}${order}`,
    function (this: Uint8Array, offset: number, size: number): number {
      if (offset === undefined) throw wrongType('offset', 'of type number', offset);
      const view = viewAt(this, offset, checkInteger('byteLength', size, 1, 6));
      let value = 0;
      for (let index = 0; index < size; index++)
        value += view.getUint8(place(index, size)) * 256 ** index;
      return name === 'Int' && value >= 256 ** size / 2 ? value - 256 ** size : value;
    },
  );
  define(
    prototype,
    `write${name}${order}`,
    function (this: Uint8Array, value: number, offset: number, size: number): number {
      checkFits(+value, checkInteger('byteLength', size, 1, 6), name === 'Int');
      const view = viewAt(this, offset, size);
      for (let index = 0; index < size; index++)
        view.setUint8(place(index, size), Math.floor(Math.trunc(value) / 256 ** index));
      return offset + size;
    },
  );
}

export function defineNumberMethods(prototype: object): void {
  for (const type of TYPES) {
    for (const order of type[2] === 1 ? [''] : ['LE', 'BE']) defineFixed(prototype, type, order);
  }
  for (const order of ['LE', 'BE']) {
    defineSized(prototype, 'Int', order);
    defineSized(prototype, 'UInt', order);
  }
}
