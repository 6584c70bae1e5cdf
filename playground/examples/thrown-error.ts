// A host function's error can be caught like any other.
try {
  await sdk.orders.get({ id: 9999 });
} catch (error) {
  console.warn(`${error.name}: ${error.message}`);
}

// This one is not caught: the model guessed at a field.
// It gets the message and the line, and can mend its program.
const order = await sdk.orders.get({ id: 1041 });
const city = order.address.city;
return city;
