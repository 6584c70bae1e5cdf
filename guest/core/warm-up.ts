// What a worker does while it waits for its run, so that the engine's code is mapped by then.
// A warm-up leaves nothing behind that a program could see.
import { host, type Frame } from './host.ts';
import { findInputFault } from './input.ts';
import { forgetProgram, readProgram } from './program.ts';

const SAMPLE = `const limit = 0.5;
async (rows) => {
  const kept = (await rows).filter((row) => row.total > limit && \`\${row.id}\` !== 'x');
  return { kept: kept.map(({ id }) => id), made: new Error().message };
}`;

const warmUps: ((frame: Frame) => void)[] = [
  (frame) => {
    host.decodeText(frame.bytes!);
    void readProgram(SAMPLE)!(host.throughJson(frame.value)).then(host.isPlain);
    forgetProgram();
    const schemaText = '{"type":"object","properties":{"id":{"type":"string"}}}';
    findInputFault({ index: 0, flags: 0, schemaText, schema: undefined }, { id: 'x' });
  },
];

export function addWarmUp(step: () => void): void {
  warmUps.push(step);
}

export function warmUp(frame: Frame): void {
  for (const step of warmUps) step(frame);
  host.runJobs();
}
