// Loaded before the conformance suite. It changes none of its checks.
import fs from "node:fs";
import { register } from "node:module";
import net from "node:net";

// The suite's servers name no host, and would listen on every interface.
const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, ...rest) {
  const hostless = typeof port === "number" && typeof rest[0] !== "string";
  if (!hostless) return listen.call(this, port, ...rest);
  // With a host, `listen` would look it up first, and the suite reads the port at once.
  const handle = net._createServerHandle("127.0.0.1", port, 4);
  return listen.call(this, handle, ...rest);
};

// Node.js 20 lacks `fs.globSync`, which the suite imports but needs for no client scenario.
if (!fs.globSync) {
  const source = (text) => `data:text/javascript,${encodeURIComponent(text)}`;
  const widened = source('export * from "node:fs"; export const globSync = undefined;');
  register(
    source(`export function resolve(name, context, next) {
      const ofSuite = context.parentURL?.endsWith("/conformance/dist/index.js");
      return next(ofSuite && name === "fs" ? ${JSON.stringify(widened)} : name, context);
    }`),
  );
}
