export type Account = { id: string; name: string; email: string; token: string };
export type Request = { headers: Record<string, string | undefined>; query: URLSearchParams };
export type Reply = { status: number; type: string; body: string };
export type Handler = (request: Request) => Reply;
export type Routes = Record<string, Handler>;
export type Guard = (handler: (request: Request, account: Account) => Reply) => Handler;
export type Encoder = (status: number, value: unknown) => Reply;
