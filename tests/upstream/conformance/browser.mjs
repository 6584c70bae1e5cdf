// Stands in for a person's browser. The suite's authorization servers redirect without asking.
await fetch(process.argv[2]);
