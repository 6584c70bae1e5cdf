/**
 * The structured-clone codec: between a value and a tree that JSON can hold. The guest and the SDK
 * share this source, so it uses nothing but the language.
 */
export { fromTagged } from './decode.ts';
export { toTagged } from './encode.ts';
export type { CloneHooks, Tree } from './tags.ts';
