/** What every platform's entry point exports, beside its own `createSandbox`. */
export { HutchError, type HutchErrorName } from './errors.ts';
export { defineFunctions, isFunctionName } from './functions.ts';
export type {
  CallContext,
  FunctionDefinition,
  FunctionMap,
  Functions,
  HostFunction,
} from './functions.ts';
export type * from './loader.ts';
export { toToolOutput, type ToolOutput } from './result.ts';
export type { Sandbox } from './sandbox.ts';
export type { JsonSchema, Schema, StandardSchema } from './schema.ts';
export type * from './types.ts';
