import type { Encoder } from "./types.ts";

export const json = ((status, value) => ({
  status,
  type: "application/json",
  body: JSON.stringify(value),
})) satisfies Encoder;
