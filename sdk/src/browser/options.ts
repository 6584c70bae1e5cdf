/** `createSandbox`'s options and a run's caps: their defaults and their bounds. */
import { HutchError, checkKeys, type HutchErrorName } from '../core/errors.ts';
import type { Caps, Regional } from '../core/types.ts';

interface PoolOptions {
  /** Workers that are kept warm. */
  size?: number;
  /** Runs that have a Worker at once. */
  max?: number;
  /** Runs that may wait for one. */
  queue?: number;
}

export interface SandboxOptions extends Regional {
  caps?: Caps;
  pool?: PoolOptions;
  /** Where you serve `FRAME_HTML`, if the page's own policy forbids inline scripts or `eval`. */
  frameUrl?: string | URL;
  /** The element that the hidden frames go into. */
  container?: Element;
  /** How long a Worker may take to start. */
  bootTimeoutMs?: number;
}

export interface Settings extends Pick<SandboxOptions, 'frameUrl' | 'container' | 'locale'> {
  caps: Required<Caps>;
  pool: Required<PoolOptions>;
  bootTimeoutMs: number;
}

type Ranges<Key extends string> = Record<Key, [usual: number, least: number, most?: number]>;

export const MIB = 1024 * 1024;
/** The longest delay that a browser's timer takes. */
const INT32_MAX = 2 ** 31 - 1;
const OPTION_KEYS = new Set([
  'caps',
  'pool',
  'frameUrl',
  'container',
  'bootTimeoutMs',
  'timeZone',
  'locale',
]);
const POOL: Ranges<keyof PoolOptions> = { size: [1, 0, 64], max: [32, 1], queue: [1024, 0] };

/** The defaults and ranges of src/run/caps.c, which tests/sdk/caps.test.mjs checks. */
const CAPS: Ranges<keyof Caps> = {
  timeoutMs: [60_000, 1],
  busyMs: [10_000, 1],
  memoryMb: [256, 1, 65_536],
  maxOps: [1000, 0, 2 ** 30 - 1],
  maxFileOps: [100_000, 0, 2 ** 30 - 1],
  maxInputBytes: [8 * MIB, 1, 512 * MIB],
  maxOutputBytes: [32 * MIB, 1, 512 * MIB],
  maxConcurrentOps: [32, 1],
  maxLogLines: [200, 0, 1_000_000],
  maxLogChars: [256 * 1024, 0, 64 * MIB],
  approvalTimeoutMs: [600_000, 1],
};

function readNumbers<Key extends string>(
  ranges: Ranges<Key>,
  given: Partial<Record<Key, number>>,
  [fault, what]: [HutchErrorName, string],
  base?: Record<Key, number>,
): Record<Key, number> {
  const keys = Object.keys(ranges) as Key[];
  checkKeys(given, new Set(keys), fault, what);
  const read = (key: Key): [Key, number] => {
    const [usual, least, most = INT32_MAX] = ranges[key];
    const value = given[key] ?? base?.[key] ?? usual;
    if (Number.isInteger(value) && value >= least && value <= most) return [key, value];
    throw new HutchError(fault, `${key} must be a whole number from ${least} to ${most}`);
  };
  return Object.fromEntries(keys.map(read)) as Record<Key, number>;
}

export const readRunCaps = (given: Caps | undefined, base: Required<Caps>): Required<Caps> =>
  readNumbers(CAPS, given ?? {}, ['InvalidRun', 'caps'], base);

/** Also checks the zone. A page cannot change its own, so it accepts no other. */
export function readLocale(
  { timeZone, locale }: Regional,
  fault: HutchErrorName,
): string | undefined {
  if (timeZone === undefined && locale === undefined) return undefined;
  try {
    const own = new Intl.DateTimeFormat().resolvedOptions().timeZone;
    if (new Intl.DateTimeFormat(locale, { timeZone }).resolvedOptions().timeZone !== own)
      throw new Error(`a page cannot change its time zone, which is ${own}`);
    const [supported] = Intl.DateTimeFormat.supportedLocalesOf(locale);
    if (locale !== undefined && !supported) throw new Error(`this browser has no locale ${locale}`);
    return supported;
  } catch (error) {
    throw new HutchError(fault, (error as Error).message);
  }
}

export function readOptions(options: SandboxOptions): Settings {
  checkKeys(options, OPTION_KEYS, 'InvalidConfig', "a browser sandbox's options");
  const { caps = {}, pool = {}, frameUrl, container, bootTimeoutMs } = options;
  return {
    frameUrl,
    container,
    locale: readLocale(options, 'InvalidConfig'),
    caps: readNumbers(CAPS, caps, ['InvalidConfig', 'caps']),
    pool: readNumbers(POOL, pool, ['InvalidConfig', 'pool']),
    ...readNumbers({ bootTimeoutMs: [15_000, 1] }, { bootTimeoutMs }, ['InvalidConfig', 'options']),
  };
}
