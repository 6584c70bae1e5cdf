/** The programs that come with the page. */
import approval from '../../examples/approval.js?text';
import busyLoop from '../../examples/busy-loop.js?text';
import callCap from '../../examples/call-cap.js?text';
import escapeAttempt from '../../examples/escape-attempt.js?text';
import happyPath from '../../examples/happy-path.js?text';
import parallelCalls from '../../examples/parallel-calls.js?text';
import thrownError from '../../examples/thrown-error.ts?text';

export { default as HOST_CODE } from '../../examples/host.js?text';

export interface Example {
  title: string;
  code: string;
}

export const EXAMPLES: readonly Example[] = [
  { title: 'Happy path', code: happyPath },
  { title: 'Parallel calls', code: parallelCalls },
  { title: 'Approval', code: approval },
  { title: 'Busy loop', code: busyLoop },
  { title: 'Call cap', code: callCap },
  { title: 'Thrown error', code: thrownError },
  { title: 'Escape attempt', code: escapeAttempt },
];
