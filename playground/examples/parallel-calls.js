// "Where is every order?"
// Calls that do not depend on each other go out together.
const orders = await sdk.orders.list({});

const places = await Promise.all(
  orders.map(({ id }) => sdk.shipping.track({ id })),
);
console.log(`tracked ${places.length} orders at once`);

const byPlace = {};
places.forEach(({ place }, index) => {
  (byPlace[place] ??= []).push(orders[index].id);
});
return byPlace;
