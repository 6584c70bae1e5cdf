/**
 * A script whose value is a promise of the program's result as JSON. `callHost` is an expression
 * that turns the JSON in `text` into a promise of JSON: the quickest way across for these peers.
 */
export const wrap = (code, callHost) => `(async () => {
  const orders = {
    async list(input) { const text = JSON.stringify(input); return JSON.parse(await ${callHost}); },
  };
  return JSON.stringify(await (async () => {${code}\n})());
})()`;

export const overJson = (list) => async (text) => JSON.stringify(await list(JSON.parse(text)));
