import { run } from 'run';

export const open = () => ({
  prepare: (source, list) => async () =>
    (await run({ source, hostFunctions: { orders: { list } } })).value,
});
