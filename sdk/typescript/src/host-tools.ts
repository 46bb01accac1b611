/** Tools that the server itself calls: HTTP endpoints and upstream MCP servers. */

import { route } from "./http.js";
import type { Abortable, Http, Options } from "./http.js";
import type { HostTool, JsonSchema, Risk } from "./types.js";

interface Endpoint {
  url: string;
  headers?: Record<string, string>;
}

export type HostToolOptions = Options<{
  description: string;
  parameters: JsonSchema;
  risk: Risk;
  timeoutSeconds: number;
}> &
  ({ http: Endpoint } | { mcp: Endpoint & { tool?: string } });

export class HostTools {
  readonly #http: Http;

  constructor(http: Http) {
    // They are the tenant's.
    this.#http = http.forUser(undefined);
  }

  /** Adds or replaces a tool. This and `delete` need the administer role. */
  async register(
    name: string,
    json: HostToolOptions,
    { signal }: Abortable = {},
  ): Promise<HostTool> {
    return this.#http.json("PUT", route`/v1/host-tools/${name}`, {
      json,
      signal,
      repeatable: true,
    });
  }

  async get(name: string, { signal }: Abortable = {}): Promise<HostTool> {
    return this.#http.json("GET", route`/v1/host-tools/${name}`, { signal });
  }

  list({ signal }: Abortable = {}): Promise<HostTool[]> {
    return this.#http.items("GET", "/v1/host-tools", { signal });
  }

  async delete(name: string, { signal }: Abortable = {}): Promise<void> {
    await this.#http.json("DELETE", route`/v1/host-tools/${name}`, { signal });
  }
}
