// Messages between the broker's peers. The rest are in src/wire/numbers.ts and src/loader/peer.h.
// This folder runs both in a worker and in the SDK, so it uses only the language and a Platform.
import type { rpc_operation } from '../../../src/wire/numbers.ts';

export interface RpcFrame {
  kind: number;
  flags: number;
  id: number;
  target: number;
  value: unknown;
  bytes: ArrayBuffer | undefined;
}

export type Message = [references: number[], invocation: number, rpc_operation, payload: unknown];

/** A value: nothing for `undefined`, plain JSON, or a tagged tree. */
export type Packed = [] | [json: unknown] | [tree: unknown, tagged: 1];

/** A part of the message's bytes. */
export type Extent = [offset: number, size: number];

/** One of these, or none for no body. A stream is a place in the message's references. */
export interface BodyPayload {
  text?: string;
  bytes?: Extent;
  stream?: number;
}

export interface RequestPayload extends BodyPayload {
  url: string;
  method: string;
  /** Name, value, name, value... */
  headers: string[];
}

export interface ResponsePayload extends BodyPayload {
  status: number;
  statusText: string;
  headers: string[];
}

export interface CallPayload {
  path: string[];
  args?: Packed;
}

/** Added to a request that goes to a worker's entrypoints. */
export interface EntryPayload {
  entry?: string;
  props?: Packed;
}

export interface Failure {
  name: string;
  message: string;
  /** The thrown value, if it holds more than a name and a message. */
  value?: Packed;
  /** True if a peer threw the error; otherwise the broker made it. */
  isThrown?: boolean;
}

export interface Limits {
  cpuMs?: number;
  subRequests?: number;
}

export type ModuleKind = 'js' | 'cjs' | 'text' | 'data' | 'json';

/** The payload of a worker's first frame. */
export interface Start {
  date: string;
  flags: string[];
  main: string;
  /** Absent for a parent that reads its modules from files. */
  modules?: [name: string, ModuleKind, content: string | Extent][];
  env: Packed;
  hasTails?: boolean;
  /** The names of a parent's loader bindings. */
  loaders?: string[];
}
