// `make soak`. Usage: node tests/soak/main.mjs RUNS
import { Scratch } from '../support/hutch.mjs';
import { soak } from './soak.mjs';

let cleanUp;
const scratch = new Scratch({ after: (remove) => (cleanUp = remove) });
const report = (held) => console.log(JSON.stringify(held));
try {
  const counts = await soak(scratch, { runs: Number(process.argv[2]), judgesMemory: true, report });
  console.log('No wrong result, and no growth:', counts);
} finally {
  await cleanUp();
}
