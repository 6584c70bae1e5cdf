/** The value of a run that must succeed. */
export async function valueOf({ sandbox, assert }, code, functions, options) {
  const result = await sandbox.run({ code, functions, ...options });
  assert.equal(result.status, 'ok', JSON.stringify(result.error));
  return result.value;
}

/** A promise with its own `resolve` on it. */
export function latch() {
  let resolve;
  return Object.assign(new Promise((r) => (resolve = r)), { resolve });
}

/** A shop whose `cancel` needs approval. `cancelled` lists the calls that reached it. */
export function shop() {
  const cancelled = [];
  const functions = {
    'orders.list': () => [1, 2, 3],
    'orders.cancel': { approval: true, call: ({ id }) => cancelled.push(id) && `gone ${id}` },
  };
  return { cancelled, functions };
}

/**
 * For a check that needs the machine to keep up with a time cap: tries it with more and more time,
 * until it gives true. A fault that does not depend on the time fails at every step.
 */
export async function withEnoughTime(check) {
  for (let ms = 250; ms <= 8000; ms *= 2) if (await check(ms)) return;
  throw new Error(`no time was enough for ${check}`);
}
