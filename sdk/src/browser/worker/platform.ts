// What guest/core asks of src/worker/, made from what a browser has. build.mjs gives `loadNatives`
// and `loadUnit` to every file of the Worker.
import { frame_flag, frame_kind } from '../../../../src/wire/numbers.ts';
import { descriptor, newTable } from '../../../../guest/core/builtins.ts';
import type { host as nativeHost } from '../../../../guest/core/host.ts';
import { parseJson } from '../../core/json.ts';
import { isPlainValue } from '../../core/values.ts';
import { setAlarm } from './alarm.ts';
import { writeJson } from './json.ts';
import { evaluate, language } from './language.ts';
import { beginTurn, countDroppedLog, now, post, usage } from './link.ts';

function send(
  kind: number,
  flags: number,
  id: number,
  target: number,
  value?: unknown,
  text?: string,
): void {
  if (kind === frame_kind.FRAME_LOG) return post({ kind: 'log', level: target, text: text! });
  if (kind === frame_kind.FRAME_RETURNED) return post({ kind: 'workLeft', work: target });
  if (kind === frame_kind.FRAME_LEFTOVERS)
    return post({ kind: 'leftovers', dropped: Object(value).dropped });
  const json = { text: writeJson(value), tagged: (flags & frame_flag.FRAME_IS_TAGGED) !== 0 };
  if (kind === frame_kind.FRAME_CALL) {
    beginTurn();
    post({ kind: 'call', seq: id, index: target, input: json, fault: text });
  } else if (flags & frame_flag.FRAME_IS_ERROR) {
    post({ kind: 'threw', report: json, ...usage() });
  } else {
    post({ kind: 'returned', value: json, ...usage() });
  }
}

const throughJson = (value: unknown): unknown => parseJson(writeJson(value) ?? 'null');
const nothing = (): void => {};

/** It does not throw, so a property of an object that has since been frozen can still be read. */
const { defineProperty } = Reflect;

function defineLazy(
  target: object,
  key: string,
  make: (key: string) => unknown,
  enumerable = false,
): void {
  const define = (fields: PropertyDescriptor): void =>
    void defineProperty(target, key, descriptor({ ...fields, configurable: true, enumerable }));
  const set = (value: unknown): void => define({ value, writable: true });
  const get = (): unknown => {
    const value = make(key);
    set(value);
    return value;
  };
  define({ get, set });
}

/** These serve blocking calls, bytes and the web's APIs, and a Worker uses none of those. */
type Unused = 'awaitReply' | 'decodeText' | 'fillRandom' | 'timeOrigin';

const host: Omit<typeof nativeHost, Unused> = {
  defineLazy,
  send,
  evaluate,
  now,
  setAlarm,
  enqueueJob: queueMicrotask.bind(globalThis),
  countDroppedLog,
  random: Math.random,
  isPlain: isPlainValue,
  throughJson,
  asJsonValue: throughJson,
  setHooks: nothing,
  flush: nothing,
  runJobs: nothing,
};

export const units = newTable<unknown>();
export const loadUnit = (name: string): unknown => units[name];
export const loadNatives = (name: 'host' | 'language'): unknown => ({ host, language })[name];
