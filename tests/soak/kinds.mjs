// The runs of a soak. Each gets its own number as `input`, so no other run's result can pass for its.
import { isDeepStrictEqual } from 'node:util';

const returns = (wanted) => (result, n) =>
  result.status === 'ok' && isDeepStrictEqual(result.value, wanted(n));
const throwsItsNumber = (result, n) => result.status === 'error' && result.error.message === `${n}`;
const reaches = (limit) => (result) => result.status === 'limit' && result.limit === limit;
const isAborted = (result) => result.status === 'aborted';

const kinds = [
  {
    name: 'plain',
    share: 44,
    code: 'const seen = [].mark; Array.prototype.mark = input; return [input, seen ?? "fresh"]',
    isRight: returns((n) => [n, 'fresh']),
  },
  {
    name: 'calling',
    share: 25,
    code: 'console.log(input); return Promise.all([host.twice(input), host.twice(-input)])',
    isRight: (result, n) =>
      returns(() => [2 * n, -2 * n])(result) && result.logs[0].text === `${n}`,
  },
  {
    name: 'typed',
    share: 3,
    code: 'const n: number = input; return n + 1',
    isRight: returns((n) => n + 1),
  },
  {
    name: 'sleeping',
    share: 3,
    code: 'await new Promise((wake) => setTimeout(wake, 2)); return input',
    isRight: returns((n) => n),
  },
  { name: 'throwing', share: 10, code: 'throw new Error(input)', isRight: throwsItsNumber },
  {
    name: 'stored',
    share: 1,
    code: 'await host.twice(1); throw new Error(input)',
    isRight: throwsItsNumber,
  },
  { name: 'spinning', share: 2, code: 'for (;;);', caps: { busyMs: 3 }, isRight: reaches('busy') },
  {
    name: 'late',
    share: 2,
    code: 'await new Promise((wake) => setTimeout(wake, 60_000))',
    caps: { timeoutMs: 5 },
    isRight: reaches('timeout'),
  },
  {
    name: 'greedy',
    share: 2,
    code: 'for (const all = []; ; ) all.push(new Uint8Array(1 << 18))',
    caps: { memoryMb: 2 },
    isRight: reaches('memory'),
  },
  { name: 'cancelled in a call', share: 4, code: 'await host.never()', isRight: isAborted },
  {
    name: 'cancelled at once',
    share: 4,
    code: 'for (;;);',
    cancelAtOnce: true,
    isRight: isAborted,
  },
];

const deck = kinds.flatMap((kind) => Array(kind.share).fill(kind));

/** `chance` is in [0, 1). */
export const pickKind = (chance) => deck[Math.floor(chance * deck.length)];
