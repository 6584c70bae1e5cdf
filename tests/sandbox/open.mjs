// A sandbox whose processes a test can look at.
import { createSandbox } from 'hutch';
import { childrenOf, eventually, program, readProc, Scratch } from '../support/hutch.mjs';

/** A field of /proc/PID/status, or undefined once the process is gone. */
export const statusOf = (pid, name) =>
  new RegExp(`^${name}:\\s+(.*)`, 'm').exec(readProc(pid, 'status'))?.[1];

/** The CPU time that a process has used, or NaN once it is gone. */
export function cpuMsOf(pid) {
  const fields = readProc(pid, 'stat').split(') ').at(-1).split(' ');
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

export const isAlive = (pid) => /^[^ZX]/.test(statusOf(pid, 'State') ?? 'X');

/** `worker` is a program to use in place of hutch-worker. */
export async function open(t, options = {}, worker = '') {
  Object.assign(process.env, new Scratch(t).env, { HUTCH_BIN: program, HUTCH_WORKER: worker });
  const earlier = childrenOf(process.pid);
  const sandbox = await createSandbox(options);
  t.after(() => sandbox.dispose());
  const pid = childrenOf(process.pid).find((child) => !earlier.includes(child));

  const isFiltered = (child) =>
    statusOf(child, 'Seccomp_filters') > statusOf(pid, 'Seccomp_filters');
  const leadsGroup = (child) => Number(statusOf(child, 'NSpgid')) === child;
  const workers = () => childrenOf(pid).filter(isAlive).filter(isFiltered);
  return {
    sandbox,
    pid,
    run: (code, more) => sandbox.run({ code, ...more }),
    workers,
    zygotes: () => childrenOf(pid).filter(isAlive).filter(leadsGroup),
    /** Waits until there are exactly that many workers, and returns them. */
    settle: (count) =>
      eventually(() => {
        const found = workers();
        return found.length === count && found;
      }, `${count} workers`),
  };
}

/** A host function `gate.pass` whose calls stay open until `release`. */
export function makeGate() {
  let release;
  const opened = new Promise((resolve) => (release = resolve));
  const functions = { 'gate.pass': () => (gate.arrived++, opened) };
  const gate = { arrived: 0, release, options: { functions } };
  return gate;
}
