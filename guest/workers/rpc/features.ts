// The behaviour that turns on by compatibility date, or by flag.

export interface Features {
  ctxExports: boolean;
  /** If false, a stub that is passed in a call is disposed of on the sender's side. */
  keepsPassedStubs: boolean;
  richErrors: boolean;
  node: boolean;
  experimental: boolean;
}

type Switch = [since: string, on: string, off: string];

const CTX_EXPORTS: Switch = ['2025-11-17', 'enable_ctx_exports', 'disable_ctx_exports'];
const DUP_STUBS: Switch = ['2026-01-20', 'rpc_params_dup_stubs', 'rpc_params_transfer_stubs'];
const ERRORS: Switch = ['2026-04-21', 'enhanced_error_serialization', 'legacy_error_serialization'];
const NODE: Switch = ['2026-08-04', 'nodejs_compat', 'no_nodejs_compat'];

const isOn = (which: Switch, date: string, flags: string[]): boolean =>
  flags.includes(which[1]) || (date >= which[0] && !flags.includes(which[2]));

export const featuresOf = (date: string, flags: string[]): Features => ({
  ctxExports: isOn(CTX_EXPORTS, date, flags),
  keepsPassedStubs: isOn(DUP_STUBS, date, flags),
  richErrors: isOn(ERRORS, date, flags),
  node: isOn(NODE, date, flags) || flags.includes('nodejs_compat_v2'),
  experimental: flags.includes('experimental'),
});

/** Two of the flags that turn one thing on and off. */
export const findContradiction = (flags: string[]): string[] | undefined =>
  [CTX_EXPORTS, DUP_STUBS, ERRORS, NODE]
    .map((which) => which.slice(1))
    .find((pair) => pair.every((flag) => flags.includes(flag)));

export const NEWEST_FEATURES = featuresOf('9999-12-31', []);
