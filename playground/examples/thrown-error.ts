// TypeScript runs as it is written.
type Order = { id: number; address: { city: string } };

// A host function's error can be caught like any other.
await sdk.orders.get({ id: 9999 }).catch((error: Error) => {
  console.warn(`${error.name}: ${error.message}`);
});

// The model guessed at a field. It gets the message and the line.
const order: Order = await sdk.orders.get({ id: 1041 });
const city = order.address.city;
return city;
