import type { Routes } from "../types.ts";
import { requireSession } from "../auth.ts";
import { json } from "../reply.ts";

export default {
  "GET /account": requireSession((_request, { name, email }) => json(200, { name, email })),
} satisfies Routes;
