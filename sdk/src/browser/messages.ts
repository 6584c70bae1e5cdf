/** What passes between the page and a Worker. Values go as JSON text, which can be measured. */
import type { Thrown } from '../core/errors.ts';

export interface Json {
  /** Absent for `undefined`. */
  text?: string;
  tagged?: boolean;
}

/** `NamespaceInfo` of guest/core/namespaces.ts. */
export interface ListedNamespace {
  ident: string;
  name?: string;
  tools: [index: number, flags: number, ident: string, name?: string, schema?: string][];
}

export interface Start {
  kind: 'start';
  code: string;
  input: Json;
  clone: boolean;
  locale?: string;
  namespaces: ListedNamespace[];
  maxLogLines: number;
  maxLogChars: number;
  timeoutMs: number;
}

export type ToWorker =
  | Start
  | { kind: 'check' }
  /** Drop the work that is left after the return, and send the value. */
  | { kind: 'finish' }
  | { kind: 'ping'; nonce: string }
  | { kind: 'typescript'; script: string }
  | { kind: 'resolve'; seq: number; value: Json }
  | { kind: 'reject'; seq: number; error: Thrown };

/** What the Worker has counted. The page takes it as a lower bound. */
export interface Usage {
  busyMs: number;
  logsDropped: number;
}

export type FromWorker =
  | { kind: 'ready' }
  | { kind: 'failed'; why: string }
  | { kind: 'pong'; nonce: string }
  | { kind: 'needsTypescript' }
  | { kind: 'log'; level: number; text: string }
  | { kind: 'call'; seq: number; index: number; input: Json; fault?: string }
  /** The program has returned, but work is left: a `pending_work` of src/wire/numbers.ts. */
  | { kind: 'workLeft'; work: number }
  | { kind: 'leftovers'; dropped: string[] }
  /** The guest waits for a call or a timer. `settled` counts the answers that it has received. */
  | ({ kind: 'idle'; settled: number } & Usage)
  | ({ kind: 'returned'; value: Json } & Usage)
  | ({ kind: 'threw'; report: Json } & Usage);

type Test = (field: unknown) => boolean;

const isString: Test = (field) => typeof field === 'string';
const isCount: Test = (field) => Number.isSafeInteger(field) && (field as number) >= 0;
const isJson: Test = (field) => {
  const { text = '', tagged = false } = Object(field);
  return Object(field) === field && isString(text) && typeof tagged === 'boolean';
};
const USAGE = { busyMs: Number.isFinite, logsDropped: isCount };

const FIELDS: Record<FromWorker['kind'], Record<string, Test>> = {
  ready: {},
  failed: { why: isString },
  pong: { nonce: isString },
  needsTypescript: {},
  log: { level: isCount, text: isString },
  call: { seq: isCount, index: isCount, input: isJson, fault: (field) => isString(field ?? '') },
  workLeft: { work: isCount },
  leftovers: {
    dropped: (field) => Array.isArray(field) && field.length <= 100 && field.every(isString),
  },
  idle: { settled: isCount, ...USAGE },
  returned: { value: isJson, ...USAGE },
  threw: { report: isJson, ...USAGE },
};

/** A guest may have taken its Worker over, so a malformed message fails the run. */
export function readMessage(data: unknown): FromWorker {
  const message = Object(data);
  const isWellFormed =
    isString(message.kind) &&
    Object.hasOwn(FIELDS, message.kind) &&
    Object.entries(FIELDS[message.kind as FromWorker['kind']]).every(([key, test]) =>
      test(message[key]),
    );
  return isWellFormed ? message : { kind: 'failed', why: 'it sent a malformed message' };
}
