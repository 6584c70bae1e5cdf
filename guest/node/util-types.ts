// util.types.
import { isAnyArrayBuffer } from '../web/bytes.ts';
import { tagOf } from '../web/idl.ts';

type Test = (value: unknown) => boolean;

const BOXES = { BigInt, Boolean, Number, String, Symbol };
const CLASSES = {
  ArrayBuffer,
  BigInt64Array,
  BigUint64Array,
  DataView,
  Date,
  Float32Array,
  Float64Array,
  Int16Array,
  Int32Array,
  Int8Array,
  Map,
  Promise,
  RegExp,
  Set,
  SharedArrayBuffer,
  Uint16Array,
  Uint32Array,
  Uint8Array,
  Uint8ClampedArray,
  WeakMap,
  WeakSet,
};

const tagged =
  (...tags: string[]): Test =>
  (value) =>
    tags.includes(tagOf(value)!);

export const types: Record<string, Test> = {
  isAnyArrayBuffer,
  isArgumentsObject: (value) => Object.prototype.toString.call(value) === '[object Arguments]',
  isArrayBufferView: ArrayBuffer.isView,
  isAsyncFunction: tagged('AsyncFunction', 'AsyncGeneratorFunction'),
  isBoxedPrimitive: (value) => Object.values(BOXES).some((box) => value instanceof box),
  isGeneratorFunction: tagged('GeneratorFunction', 'AsyncGeneratorFunction'),
  isGeneratorObject: tagged('Generator', 'AsyncGenerator'),
  isMapIterator: tagged('Map Iterator'),
  isNativeError: (value) => value instanceof Error,
  isSetIterator: tagged('Set Iterator'),
  isTypedArray: (value) => ArrayBuffer.isView(value) && !(value instanceof DataView),
};
for (const [name, type] of Object.entries(CLASSES))
  types[`is${name}`] = (value) => value instanceof type;
for (const [name, type] of Object.entries(BOXES))
  types[`is${name}Object`] = (value) => value instanceof type;
