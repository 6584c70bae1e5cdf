// util.types.
import { brandOf, proxyParts } from '../values/brands.ts';
import { tagOf } from '../web/idl.ts';

type Test = (value: unknown) => boolean;

const BOXES = ['BigInt', 'Boolean', 'Number', 'String', 'Symbol'];
// prettier-ignore
const CLASSES = [
  'ArrayBuffer', 'BigInt64Array', 'BigUint64Array', 'DataView', 'Date', 'Float16Array',
  'Float32Array', 'Float64Array', 'Int16Array', 'Int32Array', 'Int8Array', 'Map', 'Promise',
  'RegExp', 'Set', 'SharedArrayBuffer', 'Uint16Array', 'Uint32Array', 'Uint8Array',
  'Uint8ClampedArray', 'WeakMap', 'WeakSet',
];

const branded =
  (...brands: string[]): Test =>
  (value) =>
    brands.includes(brandOf(value)!);

export const types: Record<string, Test> = {
  isAnyArrayBuffer: branded('ArrayBuffer', 'SharedArrayBuffer'),
  isArgumentsObject: branded('Arguments'),
  isArrayBufferView: ArrayBuffer.isView,
  isAsyncFunction: branded('AsyncFunction', 'AsyncGeneratorFunction'),
  isBoxedPrimitive: branded(...BOXES),
  isCryptoKey: (value) => tagOf(value) === 'CryptoKey',
  isExternal: () => false,
  isGeneratorFunction: branded('GeneratorFunction', 'AsyncGeneratorFunction'),
  isGeneratorObject: branded('Generator', 'AsyncGenerator'),
  isKeyObject: () => false,
  isMapIterator: branded('Map Iterator'),
  isModuleNamespaceObject: (value) => tagOf(value) === 'Module' && !Object.isExtensible(value),
  isNativeError: branded('Error'),
  isProxy: (value) => proxyParts(value) !== undefined,
  isSetIterator: branded('Set Iterator'),
  isTypedArray: (value) => ArrayBuffer.isView(value) && brandOf(value) !== 'DataView',
};
for (const name of CLASSES) types[`is${name}`] = branded(name);
for (const name of BOXES) types[`is${name}Object`] = branded(name);
