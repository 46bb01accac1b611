/** What the suites share. test_package.py starts the server and sets the variables. */

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import type { RequestListener } from "node:http";
import { connect, createServer } from "node:net";
import type { AddressInfo, Server, Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

import { Fumehood, tool } from "fumehood";
import type { ClientOptions, Json, RunEvent, ToolOptions } from "fumehood";

/** A client for a user of its own, who sees nothing of the other tests. */
export function client(options: ClientOptions = {}): Fumehood {
  return new Fumehood({ user: randomUUID(), ...options });
}

export async function all<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

export async function until<Value>(look: () => Promise<Value | false | undefined>): Promise<Value> {
  const deadline = Date.now() + 60_000;
  for (;;) {
    const found = await look();
    if (found) return found;
    assert.ok(Date.now() < deadline, `gave up waiting for ${look.toString()}`);
    await sleep(20);
  }
}

export function stdoutOf(events: RunEvent[]): string {
  return events.map((event) => (event.type === "stdout" ? event.text : "")).join("");
}

type Arguments = Record<string, Json>;

/** A tool that takes any arguments, and records them in `calls`. */
export function spy(name: string, options: Partial<ToolOptions<Arguments>> = {}) {
  const calls: Arguments[] = [];
  const { execute = (args) => args, ...rest } = options;
  const made = tool<Arguments>({
    name,
    description: name,
    parameters: { type: "object" },
    risk: "read_only",
    ...rest,
    execute: (args, caller) => (calls.push(args), execute(args, caller)),
  });
  return { ...made, calls };
}

async function listen(server: Server) {
  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) => sockets.add(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    url: `http://127.0.0.1:${String((server.address() as AddressInfo).port)}`,
    cut,
    [Symbol.dispose]() {
      server.close();
      cut();
    },
  };
}

export function httpServer(answer: RequestListener) {
  return listen(createHttpServer(answer));
}

/** A way to the server that can be cut, shut, and kept across a restart. */
export async function relay() {
  const state = { isShut: false };
  const listening = await listen(
    createServer((near) => {
      if (state.isShut) return void near.destroy();
      const far = connect(Number(new URL(process.env.FUMEHOOD_URL ?? "").port), "127.0.0.1");
      for (const [from, to] of [
        [near, far],
        [far, near],
      ] as const) {
        from.setNoDelay().pipe(to);
        from.on("error", () => undefined).on("close", () => to.destroy());
      }
    }),
  );
  return Object.assign(state, listening);
}

export async function restartServer(how: "stop" | "kill"): Promise<void> {
  const response = await fetch(`${process.env.RESTARTER_URL ?? ""}/${how}`, { method: "POST" });
  process.env.FUMEHOOD_URL = (await response.json()) as string;
}

/** The same numbers on every run, each below its `limit`. */
export function seeded(seed: number): (limit: number) => number {
  return (limit) => (seed = (seed * 48271) % 2147483647) % limit;
}
