/** What every platform's entry point exports, beside its own `createSandbox`. */
export { HutchError, type HutchErrorName } from './errors.ts';
export { defineFunctions, isFunctionName } from './functions.ts';
export type {
  CallContext,
  FunctionDefinition,
  FunctionMap,
  Functions,
  GateContext,
  HostFunction,
} from './functions.ts';
export type * from './loader.ts';
export type { Sandbox } from './sandbox.ts';
export type { JsonSchema, Schema, StandardSchema } from './schema.ts';
export { toToolOutput, type ToolOutput, type ToolOutputOptions } from './tool-output.ts';
export type * from './types.ts';
