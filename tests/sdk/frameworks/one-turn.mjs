// Takes one turn of a refund agent in a process of its own, prints the outcome, and waits to be killed.
import fs from 'node:fs';
import { createSandbox } from 'hutch';

const { framework, ...turn } = JSON.parse(fs.readFileSync('turn.json', 'utf8'));
const { takeTurn } = await import(`./${framework}.mjs`);
const sandbox = await createSandbox({ store: 'runs.db' });

function refund({ amount }) {
  fs.appendFileSync('refunds', `${amount}\n`);
  return `sent ${amount}`;
}

console.log(JSON.stringify(await takeTurn({ ...turn, sandbox, refund })));
process.stdin.resume();
