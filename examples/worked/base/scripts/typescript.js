// A module hook that lets Node 20 load this project's TypeScript with no compiler.
// The code keeps to inferred types, so two constructs are all there is to erase.
import { readFileSync } from "node:fs";

export function load(url, context, next) {
  if (!url.endsWith(".ts")) return next(url, context);
  const source = readFileSync(new URL(url), "utf8")
    .replace(/^import type .*$/gm, "")
    .replace(/ satisfies \w+(?=;$)/gm, "");
  return { format: "module", source, shortCircuit: true };
}
