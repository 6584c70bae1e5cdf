/** What every platform's entry point exports, beside its own `createSandbox`. */
export { createCodeTool } from './code-tool.ts';
export type {
  CodeCallOptions,
  CodeTool,
  CodeToolInput,
  CodeToolOptions,
  CodeToolOutput,
  WaitingCall,
} from './code-tool.ts';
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
export type {
  Grant,
  Grants,
  ListRunsOptions,
  RunPage,
  RunRecord,
  Runs,
  RunStatus,
  RunSummary,
} from './records.ts';
export type { Sandbox } from './sandbox.ts';
export type { JsonSchema, Schema, StandardSchema } from './schema.ts';
export type { Session, Sessions, SessionSummary } from './sessions.ts';
export { toToolOutput, type ToolOutput, type ToolOutputOptions } from './tool-output.ts';
export type * from './types.ts';
