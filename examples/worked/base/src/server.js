import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { load } from "../scripts/typescript.js";

export async function listen(port) {
  const { json } = await load(new URL("reply.ts", import.meta.url));
  const api = new URL("api/", import.meta.url);
  const modules = await Promise.all(readdirSync(api).map((file) => load(new URL(file, api))));
  const routes = Object.assign({}, ...modules.map((module) => module.default));

  const server = createServer(({ method, url, headers }, response) => {
    const { pathname, searchParams } = new URL(url, "http://localhost");
    const handler = routes[`${method} ${pathname}`] ?? (() => json(404, { error: "no such route" }));
    const { status, type, body } = handler({ headers, query: searchParams });
    response.writeHead(status, { "content-type": type }).end(body);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return server;
}
