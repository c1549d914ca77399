import { listen } from "../src/server.js";

const server = await listen(Number(process.env.PORT ?? 3000));
console.log(`Ledger is on port ${server.address().port}`);
