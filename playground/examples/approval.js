// "Cancel the orders that have been open for over a month."
// orders.cancel needs approval, so the run waits for you.
const open = await sdk.orders.list({ status: 'open' });
const stale = open.filter((order) => order.days > 30);
console.log(`${stale.length} of ${open.length} open orders are stale`);

async function cancel(id, days) {
  try {
    const reason = `open for ${days} days`;
    const { refunded } = await sdk.orders.cancel({ id, reason });
    return `${id}: refunded $${refunded}`;
  } catch (error) {
    return `${id}: kept (${error.name})`;
  }
}

return Promise.all(stale.map(({ id, days }) => cancel(id, days)));
