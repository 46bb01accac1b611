// Sends Node's connections through the proxy. Node 20 itself ignores the proxy variables.
//
// Every HTTP client ends in `tls.connect` or `Socket.connect`, so those two are replaced.
"use strict";

const { readFileSync } = require("node:fs");
const net = require("node:net");
const tls = require("node:tls");
const { Tunnel } = require("./network-tunnel.js");

const { Object, Reflect, URL, process } = globalThis;
const LOCAL = /^(localhost|sandbox|127(\.\d+){3}|0\.0\.0\.0|::1?|::ffff:127(\.\d+){3})$/i;

const connectDirectly = net.Socket.prototype.connect;
const connectSecurely = tls.connect;

/**
 * Read each time, since a session's runs may differ in their variables.
 *
 * @param {any} options
 * @returns {{ host: string, port: number } | undefined}
 */
function proxyFor({ host, path, socket }) {
  const proxy = process.env.HTTPS_PROXY;
  if (path || socket || typeof host !== "string" || !host || LOCAL.test(host)) return;
  if (!proxy || !URL.canParse(proxy)) return;
  const { hostname, port } = new URL(proxy);
  return { host: hostname, port: Number(port) };
}

/**
 * Both functions take `(options)` or `(port, host?)`, then more options and a listener.
 *
 * @param {any[]} given
 */
function readArguments(given) {
  const all = given.flat();
  const [port, host] = all;
  const place = typeof port !== "object" && typeof host === "string" ? { port, host } : {};
  return {
    options: Object.assign(place, ...all.filter((part) => typeof part === "object")),
    listener: all.find((part) => typeof part === "function"),
  };
}

/**
 * Plain HTTP needs no tunnel: the proxy reads the host from each request.
 *
 * @this {net.Socket}
 * @param {any[]} given
 */
net.Socket.prototype.connect = function connect(...given) {
  const { options, listener } = readArguments(given);
  const proxy = proxyFor(options);
  return Reflect.apply(connectDirectly, this, proxy ? [{ ...options, ...proxy }, listener] : given);
};

/** @param {any[]} given */
tls.connect = function connect(...given) {
  const { options, listener } = readArguments(given);
  const proxy = proxyFor(options);
  if (!proxy && !options.socket) return Reflect.apply(connectSecurely, tls, given);
  const secureContext = options.secureContext ?? trustingContext(options);
  // The client has made a tunnel of its own.
  if (!proxy) return connectSecurely({ ...options, secureContext }, listener);
  const { host, port } = options;
  const servername = options.servername || (net.isIP(host) ? undefined : host);
  const tunnel = new Tunnel(proxy, host, port, (error) => secure.destroy(error));
  const secure = connectSecurely({ ...options, servername, secureContext, socket: tunnel }, listener);
  if (options.timeout) secure.setTimeout(options.timeout);
  // An idle connection in a client's pool must not keep the process alive.
  secure.ref = () => (tunnel.socket.ref(), secure);
  secure.unref = () => (tunnel.socket.unref(), secure);
  return secure;
};

/**
 * Node reads this variable only as it starts, which for a run is before it is set.
 *
 * @param {tls.ConnectionOptions} options
 */
function trustingContext(options) {
  const secureContext = tls.createSecureContext(options);
  const file = process.env.NODE_EXTRA_CA_CERTS;
  if (file && !options.ca) secureContext.context.addCACert(readFileSync(file));
  return secureContext;
}
