import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { childrenOf } from '../../tests/support/hutch.mjs';
import { built } from '../support/paths.mjs';
import { median, printTable } from '../support/report.mjs';

const field = (file, name) =>
  Number(new RegExp(`^${name}:\\s+(\\d+)`, 'm').exec(fs.readFileSync(file, 'utf8'))[1]);

export default async () => {
  const hutch = spawn(built('hutch'), ['mcp'], { env: {}, stdio: ['pipe', 'ignore', 'inherit'] });
  await sleep(1000);
  // Of its children, only the workers are behind a filter of their own.
  const filters = (pid) => field(`/proc/${pid}/status`, 'Seccomp_filters');
  const workers = childrenOf(hutch.pid).filter((pid) => filters(pid) > filters(hutch.pid));
  const kib = (name) => median(workers.map((pid) => field(`/proc/${pid}/smaps_rollup`, name)));
  try {
    const row = [kib('Private_Dirty') + kib('Private_Clean'), kib('Pss')];
    printTable('An idle warm worker (KiB)', ['private', 'proportional share'], [row]);
  } catch (error) {
    if (error.code !== 'EACCES') throw error;
    console.log('\nThe memory of a worker was not measured: only root may look into one.');
  }
  hutch.stdin.end();
  await once(hutch, 'exit');
};
