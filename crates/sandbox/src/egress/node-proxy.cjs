// Sends Node's `fetch` through the sandbox's proxy, which it ignores by default.
// Node's own HTTP client is not exported, so its agent is reached through the global dispatcher.
"use strict";
const plainFetch = globalThis.fetch;
const DISPATCHER = Symbol.for("undici.globalDispatcher.1");
let agent;

function connect({ hostname, port, protocol, servername }, done) {
  const isSecure = protocol === "https:";
  const target = `${hostname.includes(":") ? `[${hostname}]` : hostname}:${port || (isSecure ? 443 : 80)}`;
  const proxy = new URL(PROXY);
  const request = require("node:http").request({
    host: proxy.hostname,
    port: proxy.port,
    method: "CONNECT",
    path: target,
    headers: { host: target },
  });
  request.once("error", (error) => done(error, null));
  request.once("connect", (response, socket) => {
    if (response.statusCode !== 200) {
      socket.destroy();
      done(new Error(response.statusMessage), null);
    } else if (isSecure) {
      const name = require("node:net").isIP(hostname) ? undefined : servername || hostname;
      const secure = require("node:tls").connect({ socket, host: hostname, servername: name });
      const fail = (error) => done(error, null);
      secure.once("error", fail).once("secureConnect", () => done(null, secure.off("error", fail)));
    } else {
      done(null, socket);
    }
  });
  request.end();
}

const PROXY = process.env.HTTPS_PROXY;
const DIRECT = (process.env.NO_PROXY || "").split(",").concat("[::1]");

function isRemote(input) {
  try {
    const { protocol, hostname } = new URL(input.url || input);
    return protocol.startsWith("http") && !DIRECT.includes(hostname) && !hostname.startsWith("127.");
  } catch {
    return false;
  }
}

if (plainFetch && PROXY) {
  globalThis.fetch = function fetch(input, options = undefined) {
    if (!isRemote(input) || options?.dispatcher) {
      return plainFetch(input, options);
    }
    // Making a Response loads the client. A program that has set a dispatcher of its own keeps it.
    new Response();
    const Agent = globalThis[DISPATCHER]?.constructor;
    if (Agent?.name !== "Agent") {
      return plainFetch(input, options);
    }
    agent ??= new Agent({ connect });
    return plainFetch(input, { ...options, dispatcher: agent });
  };
}
