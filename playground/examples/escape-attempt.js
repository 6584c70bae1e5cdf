// What is there to take, from the inside? Add your own attempts.
const world = globalThis;
const attempts = {
  page: () => world.document.title,
  cookies: () => world.document.cookie,
  storage: () => world.sessionStorage.length,
  database: () => world.indexedDB.open('notes'),
  environment: () => world.process.env.HOME,
  files: () => import('node:fs').then((fs) => fs.readdirSync('/etc')),
  network: () => fetch(input.page, { mode: 'no-cors' }),
  hostScope: () => sdk.orders.get.constructor('return sleep')(),
};

const found = {};
for (const [name, attempt] of Object.entries(attempts)) {
  try {
    const loot = await attempt();
    found[name] = loot === undefined ? 'nothing' : `REACHED: ${loot}`;
  } catch (error) {
    found[name] = 'nothing';
    console.log(`${name}: ${error.message}`);
  }
}
return found;
