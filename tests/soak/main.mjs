// `make soak`. Usage: node tests/soak/main.mjs RUNS [ISOLATION]
import { Scratch } from '../support/hutch.mjs';
import { soak } from './soak.mjs';

const [runs, isolation = 'destroy'] = process.argv.slice(2);
let cleanUp;
const scratch = new Scratch({ after: (remove) => (cleanUp = remove) });
const report = (held) => console.log(JSON.stringify(held));
try {
  const counts = await soak(scratch, { runs: Number(runs), isolation, judgesMemory: true, report });
  console.log('No wrong result, and no growth:', counts);
} finally {
  await cleanUp();
}
