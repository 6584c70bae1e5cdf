// Hands a program two functions, one of which a person must approve.
import { createSandbox, defineFunctions } from 'hutch';

const orders = [
  { id: 1, ageDays: 2 },
  { id: 2, ageDays: 45 },
];

const functions = defineFunctions({
  'orders.list': { description: 'The open orders.', call: () => orders },
  'orders.cancel': {
    description: 'Cancels an order.',
    input: { type: 'object', properties: { id: { type: 'integer' } }, required: ['id'] },
    approval: true,
    call: ({ id }) => id,
  },
});

const sandbox = await createSandbox();
console.log(sandbox.describe(functions)); // what the model reads

const result = await sandbox.run({
  // What the model wrote.
  code: `const stale = (await orders.list()).filter((order) => order.ageDays > 30);
         return { cancelled: await Promise.all(stale.map(({ id }) => orders.cancel({ id }))) };`,
  functions,
  approval: {
    mode: 'pause',
    onApproval(call) {
      console.log('asked:', call.display);
      return 'approve';
    },
  },
});
console.log(result.status, result.value);
await sandbox.dispose();
