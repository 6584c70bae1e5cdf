// A run waits for approval in the store, and another process finishes it.
import { createSandbox, defineFunctions } from 'hutch';

const functions = defineFunctions({
  'mail.send': { approval: true, call: ({ to }) => `sent to ${to}` },
});

const first = await createSandbox();
const { runId, pending } = await first.run({
  code: 'return await mail.send({ to: "ada" })',
  functions,
  approval: { mode: 'later' },
});
console.log('waiting:', pending[0].fn, pending[0].input);
await first.dispose();

const second = await createSandbox();
const result = await second.resume(runId, { approve: [pending[0].callId], functions });
console.log(result.status, result.value);
await second.dispose();
