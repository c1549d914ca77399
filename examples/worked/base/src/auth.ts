import type { Guard } from "./types.ts";
import { json } from "./reply.ts";
import { accounts } from "./store.ts";

export const requireSession = ((handler) => (request) => {
  const account = accounts.find(({ token }) => request.headers.authorization === `Bearer ${token}`);
  return account ? handler(request, account) : json(401, { error: "sign in first" });
}) satisfies Guard;
