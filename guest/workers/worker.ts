// What the worker in this process was started with.

type Fields = Record<string, unknown>;

/** Filled in as the worker starts. */
export const worker = {
  env: {} as Fields,
  exports: {} as Fields,
  stubs: {} as Fields,
  isParent: false,
  hasTails: false,
};

/** For each invocation. */
export const LOG_LIMITS = { maxLogLines: 10_000, maxLogChars: 256 * 1024 };
