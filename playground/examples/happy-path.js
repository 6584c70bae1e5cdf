// "What does each customer still owe us?"
// The model answers with one program, instead of a chain of tool calls.
const open = await sdk.orders.list({ status: 'open' });
console.log(`${open.length} open orders`);

const owed = {};
for (const { customer, total } of open) {
  owed[customer] = (owed[customer] ?? 0) + total;
}

const largest = open.toSorted((a, b) => b.total - a.total)[0];
const { place } = await sdk.shipping.track({ id: largest.id });

// Only this goes back to the model.
return { owed, largest: { id: largest.id, place } };
