import type { Routes } from "../types.ts";
import { json } from "../reply.ts";

export default {
  "GET /health": () => json(200, { ok: true }),
} satisfies Routes;
