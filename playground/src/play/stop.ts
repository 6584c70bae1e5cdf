/** Ending a run. The outcome is always the sandbox's or the server's, and never the page's guess. */
import type { RunResult } from 'hutch/browser';
import { unpackResult } from '../../../sdk/src/core/result.ts';
import { hasEnded, server } from '../shared/server.ts';
import { messageOf } from '../shared/text.ts';
import { sandboxAt } from './places.ts';

const POLL_MS = 200;

/** The server has not said how a run ended, so its calls may or may not have been made. */
export class UnknownOutcome extends Error {
  override readonly name = 'OutcomeUnknown';

  constructor(cause: unknown) {
    super(messageOf(cause));
  }
}

export async function cancelInBrowser(runId: string): Promise<RunResult> {
  const sandbox = await sandboxAt('browser');
  await sandbox.runs.cancel(runId);
  // Resuming a run that has ended gives its result.
  return sandbox.resume(runId);
}

/** A run that has ended already keeps its outcome. Rejects with an UnknownOutcome. */
export async function cancelOnServer(known: RunResult): Promise<RunResult> {
  const { runId } = known;
  try {
    let run = await server.cancelRun(runId);
    while (!hasEnded(run)) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      run = await server.cancelRun(runId);
    }
    if (!('truncated' in run)) return unpackResult(run, {});
    // Only a run that is not stored is truncated, and the SDK has followed all of such a run.
    if (run.status === known.status) return known;
    throw new Error(`The server says "${run.status}". The rest was too large for it to keep.`);
  } catch (thrown) {
    throw new UnknownOutcome(thrown);
  }
}
