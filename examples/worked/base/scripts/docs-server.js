// An MCP server on stdio with one tool, which searches docs/.
import { readdirSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const docs = new URL("../docs/", import.meta.url);

function search(query) {
  const pages = readdirSync(docs, { recursive: true }).filter((name) => name.endsWith(".md"));
  return pages.flatMap((page) =>
    readFileSync(new URL(page, docs), "utf8")
      .split("\n")
      .filter((line) => line.toLowerCase().includes(query.toLowerCase()))
      .map((line) => `${page}: ${line}`),
  );
}

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "docs", version: "1.0.0" },
  }),
  ping: () => ({}),
  "tools/list": () => ({
    tools: [
      {
        name: "search",
        description: "Find the lines of Ledger's documentation that hold a word.",
        inputSchema: { type: "object", properties: { query: { type: "string" } }, required: ["query"] },
      },
    ],
  }),
  "tools/call": (params) => ({
    content: [{ type: "text", text: search(params.arguments?.query ?? "").join("\n") || "No match." }],
  }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const answer = Object.hasOwn(methods, method)
    ? { result: methods[method](params) }
    : { error: { code: -32601, message: `Unknown method ${method}` } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
