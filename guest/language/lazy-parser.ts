// The full parser is large, so it loads when it is first needed.

export const parser = (): typeof import('./parser.unit.ts') => loadUnit('parser');
