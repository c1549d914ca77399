// Lists the routes that anyone can call. Only the health route may be one.
import { readdirSync, readFileSync } from "node:fs";

const api = new URL("../src/api/", import.meta.url);
for (const file of readdirSync(api)) {
  const source = readFileSync(new URL(file, api), "utf8");
  for (const [, route] of source.matchAll(/"([A-Z]+ \/[^"]*)": (?!requireSession)/g)) {
    if (route === "GET /health") continue;
    console.error(`src/api/${file}: ${route} is not guarded`);
    process.exitCode = 1;
  }
}
