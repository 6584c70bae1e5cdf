/* global input, sdk */
// Makes the calls that the scenario names, or else calls each tool once.
const kept = input?.kept?.find((tool) => tool.name === 'json_schema_2020_12_tool');
const sample = {
  add_numbers: { a: 2, b: 3 },
  valid_tool: { region: 'north' },
  json_schema_echo: { schema: kept?.inputSchema },
};
const calls =
  input?.toolCalls ?? Object.keys(sdk.suite).map((name) => ({ name, arguments: sample[name] }));

for (const call of calls) await sdk.suite[call.name](call.arguments).catch(console.error);
