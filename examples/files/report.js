// Finds the CSV files, reads them all at once, and returns only the totals.
const found = await sdk.files.search_files({ path: '.', pattern: '*.csv' });
const paths = found.content.split('\n');
console.log(`reading ${paths.length} files`);

const totals = {};
for (const file of await Promise.all(paths.map((path) => sdk.files.read_text_file({ path })))) {
  for (const line of file.content.trim().split('\n').slice(1)) {
    const [region, , amount] = line.split(',');
    totals[region] = (totals[region] ?? 0) + Number(amount);
  }
}
return totals;
