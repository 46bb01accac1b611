/** Answers tool calls, and executes each at most once however often the server announces it. */

import { ConflictError, InvalidRequestError, ToolError, TooLargeError } from "./errors.js";
import { route } from "./http.js";
import type { Http } from "./http.js";
import { parse, stringify } from "./json.js";
import type { Tool } from "./tool.js";
import type { ToolCall } from "./types.js";

/** The server never repeats an answered call, so these only guard a follower that lags. */
const REMEMBERED_ANSWERED_CALLS = 10_000;
const MAX_ERROR_CHARACTERS = 2000;

type Answer = { value: unknown } | { error: string };

// A call is repeated to every follower until it is answered, so these are for the whole process.
const undelivered = new Map<string, Promise<Answer>>();
const answered = new Set<string>();

export async function serve(
  http: Http,
  tool: Tool,
  call: ToolCall,
  signal: AbortSignal,
): Promise<void> {
  const key = `${call.runId}/${call.id}`;
  if (answered.has(key)) return;
  const pending = undelivered.get(key) ?? execute(tool, call, signal);
  undelivered.set(key, pending);
  try {
    await deliver(http, call, await pending, signal);
  } catch (error) {
    if (!(error instanceof InvalidRequestError || error instanceof TooLargeError)) throw error;
    await deliver(
      http,
      call,
      failure(`it ran, but its result was refused: ${error.message}`),
      signal,
    );
  }
  undelivered.delete(key);
  answered.add(key);
  for (const oldest of answered) {
    if (answered.size <= REMEMBERED_ANSWERED_CALLS) break;
    answered.delete(oldest);
  }
}

async function execute(tool: Tool, call: ToolCall, signal: AbortSignal): Promise<Answer> {
  const { id, runId, sessionId, user, conversation } = call;
  let what = "it threw";
  try {
    const value = await tool.execute(call.arguments, {
      id,
      runId,
      sessionId,
      user,
      conversation,
      signal,
    });
    what = "it ran, but its result is not JSON:";
    // A copy, so that a second delivery equals the first.
    return { value: null, ...(parse(stringify({ value })) as object) };
  } catch (error) {
    if (error instanceof ToolError) return failure(error.message);
    // Its message may hold a credential, such as a connection string.
    if (!signal.aborted)
      console.error(`fumehood: the tool ${call.name} failed in ${runId}:`, error);
    return failure(
      `${what} ${error instanceof Error ? error.name : "an error"}; see the application's log`,
    );
  }
}

function failure(message: string): Answer {
  // Half of a surrogate pair is not text to the server.
  return { error: message.slice(0, MAX_ERROR_CHARACTERS).replace(/\p{Surrogate}/gu, "\uFFFD") };
}

async function deliver(
  http: Http,
  call: ToolCall,
  answer: Answer,
  signal: AbortSignal,
): Promise<void> {
  const path = route`/v1/runs/${call.runId}/tool-results`;
  const request = { json: { callId: call.id, ...answer }, giveUp: signal };
  try {
    await http.persist(() => http.json("POST", path, request), signal);
  } catch (error) {
    // The call timed out, its run ended, or an earlier attempt did arrive.
    if (!(error instanceof ConflictError)) throw error;
  }
}
