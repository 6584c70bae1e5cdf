import { createSandbox, defineFunctions } from 'hutch';

export async function open() {
  const sandbox = await createSandbox();
  return {
    prepare(code, list) {
      const functions = defineFunctions({ 'orders.list': list });
      return async () => {
        const result = await sandbox.run({ code, functions });
        return result.status === 'ok' ? result.value : result.error;
      };
    },
    close: () => sandbox.dispose(),
  };
}
