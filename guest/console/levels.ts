/** The numbers of `enum log_level` in src/run/result.h. */
export const enum Level {
  Log,
  Info,
  Warn,
  Error,
  Debug,
}
