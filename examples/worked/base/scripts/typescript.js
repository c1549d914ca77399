// Lets Node 20 load this project's TypeScript with no compiler.
// The code keeps to inferred types, so two constructs are all there is to erase.
import { readFileSync } from "node:fs";

function asJavaScript(url) {
  const source = readFileSync(url, "utf8")
    .replace(/^import type .*$/gm, "")
    .replace(/ satisfies \w+(?=;$)/gm, "")
    .replace(/from "(\..+\.ts)"/g, (_, path) => `from "${asJavaScript(new URL(path, url))}"`);
  return `data:text/javascript;base64,${Buffer.from(`${source}\n//# sourceURL=${url}`).toString("base64")}`;
}

export const load = (url) => import(asJavaScript(url));
