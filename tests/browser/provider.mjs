// An OpenID Connect provider on loopback, which prints its address. It takes the header `x-account` for a login form.

import { once } from "node:events";
import { createServer } from "node:http";

import Provider from "oidc-provider";

/** @type {{secret: string, callback: string, groups: Record<string, string[]>}} */
const { secret, callback, groups } = JSON.parse(process.argv[2] ?? "");
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
const provider = new Provider(issuer, {
  clients: [{ client_id: "pitcrew", client_secret: secret, redirect_uris: [callback] }],
  claims: { email: ["email", "email_verified"], profile: ["groups"] },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, groups: groups[sub] }),
  }),
});
const serve = provider.callback();
server.on("request", async (request, response) => {
  if (!request.url?.startsWith("/interaction/")) return serve(request, response);
  const accountId = String(request.headers["x-account"]);
  const grant = new provider.Grant({ accountId, clientId: "pitcrew" });
  grant.addOIDCScope("openid profile email");
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
});
process.stdout.write(`${issuer}\n`);
