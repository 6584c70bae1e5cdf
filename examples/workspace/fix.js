// Clones a repository, mends it, tests it in the container, commits, and pushes to an artifact.
//
//   examples/workspace/prepare.sh /tmp/work
//   hutch run --config examples/workspace/hutch.json --workspace /tmp/work examples/workspace/fix.js
import fs from 'node:fs/promises';
import * as artifacts from 'ws:artifacts';
import { exec } from 'ws:container';
import * as git from 'ws:git';

const dir = 'totals';

async function run(...argv) {
  const { exitCode, stderr } = await git.cli({ argv, cwd: dir });
  if (exitCode !== 0) throw new Error(`git ${argv[0]}: ${stderr}`);
}

export default async function () {
  await fs.rm(dir, { recursive: true, force: true });
  await git.clone({ url: 'origin', dir });
  const before = await exec('sh test.sh', { cwd: dir });

  const source = await fs.readFile(`${dir}/total.sh`, 'utf8');
  await fs.writeFile(`${dir}/total.sh`, source.replace('sum - number', 'sum + number'));
  const after = await exec('sh test.sh', { cwd: dir });
  if (after.exitCode !== 0) throw new Error(after.stdout);

  await run('commit', '--all', '--message', 'Add the numbers up');
  const { remote } = await artifacts.get('totals').catch(() => artifacts.create('totals'));
  await run('push', '--force', remote, 'main');
  const [{ oid }] = await git.log({ dir, depth: 1 });
  return { before: before.stdout, after: after.stdout, commit: oid, remote };
}
