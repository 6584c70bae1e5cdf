// For the type checker alone: each unit that the core loads provides what core/units.ts declares.
import type { Units } from './core/core.unit.ts';

type Check<Provided extends Units> = Provided;

export type ProvidedUnits = Check<{
  console: typeof import('./console/console.unit.ts');
  errors: typeof import('./language/errors.unit.ts');
  freeze: typeof import('./language/freeze.unit.ts');
  'inline-modules': typeof import('./language/inline-modules.unit.ts');
  input: typeof import('./input/input.unit.ts');
  leftovers: typeof import('./leftovers.unit.ts');
  regional: typeof import('./intl/regional.unit.ts');
  session: typeof import('./session/session.unit.ts');
  sources: typeof import('./language/sources.unit.ts');
  values: typeof import('./values/values.unit.ts');
}>;
