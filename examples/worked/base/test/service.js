// Starts the real service on a free port, for as long as the test needs it.
import { once } from "node:events";
import { get as request } from "node:http";
import { text } from "node:stream/consumers";
import { listen } from "../src/server.js";

const server = await listen(0);
server.unref();

export async function get(path, token) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const options = { host: "127.0.0.1", port: server.address().port, path, headers, agent: false };
  const [response] = await once(request(options), "response");
  return { status: response.statusCode, type: response.headers["content-type"], body: await text(response) };
}
