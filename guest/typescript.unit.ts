// The boot heap of a worker for TypeScript: all that a plain one has, and sucrase.
import './plain.unit.ts';
import { addWarmUp, errors, setProgramReader } from './core/core.unit.ts';
import { readTypeScript } from './language/reader.ts';
import { stripTypes } from './language/strip.unit.ts';

const SAMPLE = `interface Row { id: string; total?: number }
const rows: Row[] = await sdk.orders.list({ status: 'open' as const });
const seen = new Map<string, number>();
for (const row of rows) if (row.total! > 1) seen.set(\`\${row.id}\`, 1);
return rows.filter((row: Row): boolean => seen.has(row.id));`;

errors();
setProgramReader(readTypeScript);
addWarmUp(() => void stripTypes(SAMPLE));
