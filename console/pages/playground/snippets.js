// The playground's call, as curl and each SDK would make it.

import { address } from "../../lib/api.js";
import { identity } from "../../lib/identity.js";

/** @import { State } from "./state.js" */

const quoted = JSON.stringify;
/** @param {string} text */
const forShell = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const serverUrl = () => address("..").replace(/\/$/, "");

/**
 * The fields that differ from the defaults: those of the session, and those of the run.
 * @param {State} state
 */
function fields({ profile, language, files, keepsState }) {
  const place = profile === "standard" ? {} : { profile };
  const run = {
    ...(language !== "python" && { language }),
    ...(files.length > 0 && { input_files: files.map((file) => file.id) }),
  };
  return keepsState ? [place, run] : [{}, { ...run, ...place }];
}

/** @param {State} state */
export function curl(state) {
  const [session, run] = fields(state);
  /** @type {(url: string, body: object) => string} */
  const call = (url, body) =>
    `curl -s "${url}" \\\n  -H "Authorization: Bearer $FUMEHOOD_API_KEY" \\\n  -d ${forShell(quoted(body))}`;
  const query = identity?.user ? `?${new URLSearchParams({ user: identity.user })}` : "";
  const [base, body] = [`${serverUrl()}/v1`, { code: state.code, ...run }];
  if (!state.keepsState) return call(`${base}/runs${query}`, body);
  const created = `${call(`${base}/sessions${query}`, session)} | jq -r .id`;
  return `SESSION=$(${created})\n\n${call(`${base}/sessions/$SESSION/runs${query}`, body)}`;
}

/** @param {State} state */
export function python(state) {
  /** @param {object} given */
  const named = (given) => Object.entries(given).map(([name, value]) => `${name}=${quoted(value)}`);
  const [session, run] = fields(state).map(named);
  const client = [quoted(serverUrl()), ...named(identity?.user ? { user: identity.user } : {})];
  const code = state.code.replace(/\\|"(?="|$)/g, "\\$&");
  const opened = state.keepsState ? `, hood.session(${session.join(", ")}) as session` : "";
  return `from fumehood import Fumehood

code = """\\
${code}"""

# The key comes from FUMEHOOD_API_KEY.
with Fumehood(${client.join(", ")}) as hood${opened}:
    result = ${state.keepsState ? "session" : "hood"}.run(${["code", ...run].join(", ")})
    print(result.stdout, result.value)`;
}

/** @param {State} state */
export function typescript(state) {
  /** @param {object} given */
  const options = (given) => {
    const pairs = Object.entries(given).map(
      ([name, value]) => `${name.replace("_f", "F")}: ${quoted(value)}`,
    );
    return pairs.length > 0 ? `{ ${pairs.join(", ")} }` : "";
  };
  const [session, run] = fields(state).map(options);
  const client = options({ url: serverUrl(), ...(identity?.user && { user: identity.user }) });
  const opened = state.keepsState
    ? `await using session = await fumehood.session(${session});\n`
    : "";
  return `import { Fumehood } from "fumehood";

const code = \`\\
${state.code.replace(/\\|`|\$(?=\{)/g, "\\$&")}\`;

// The key comes from FUMEHOOD_API_KEY.
const fumehood = new Fumehood(${client});
${opened}const result = await ${state.keepsState ? "session" : "fumehood"}.run(code${run && `, ${run}`});
console.log(result.stdout, result.value);`;
}
