// The behaviour that turns on by compatibility date, or by flag.

export interface Features {
  ctxExports: boolean;
  /** Without it, passing a stub on takes it from the sender. */
  keepsPassedStubs: boolean;
  richErrors: boolean;
  node: boolean;
  experimental: boolean;
}

export function featuresOf(date: string, flags: string[]): Features {
  const has = (since: string, on: string, off: string): boolean =>
    flags.includes(on) || (date >= since && !flags.includes(off));
  return {
    ctxExports: has('2025-11-17', 'enable_ctx_exports', 'disable_ctx_exports'),
    keepsPassedStubs: has('2026-01-20', 'rpc_params_dup_stubs', 'rpc_params_transfer_stubs'),
    richErrors: has('2026-04-21', 'enhanced_error_serialization', 'legacy_error_serialization'),
    node:
      has('2026-08-04', 'nodejs_compat', 'no_nodejs_compat') || flags.includes('nodejs_compat_v2'),
    experimental: flags.includes('experimental'),
  };
}

export const NEWEST_FEATURES = featuresOf('9999-12-31', []);
