// Stops JavaScript that is running, without ending the process.
"use strict";

const { Atomics, Int32Array, Object, SharedArrayBuffer, clearTimeout, process } = globalThis;
const { join } = require("node:path");

/** What the main thread tells the watchdog, by index. */
const shared = new Int32Array(new SharedArrayBuffer(12));
const [RUNNING_CELL, ANSWERED_PING, IS_SENDING] = [0, 1, 2];

/**
 * Calls `onInterrupt` after a SIGINT, with the cell that it was meant for. A signal handler runs
 * only when the event loop turns, so a second thread unwinds code that keeps it from turning.
 *
 * @param {(cell: number) => void} onInterrupt
 * @param {() => void} onReady Called once, when the thread listens or has failed to.
 */
function listen(onInterrupt, onReady) {
  process.on("SIGINT", () => onInterrupt(shared[RUNNING_CELL]));
  try {
    const { Worker } = require("node:worker_threads");
    const watchdog = new Worker(join(__dirname, "watchdog.js"), {
      workerData: { shared, RUNNING_CELL, ANSWERED_PING, IS_SENDING },
      stdout: true,
      stderr: true,
    });
    watchdog.once("error", onReady).once("message", () => {
      watchdog.off("error", onReady).on("error", () => watchdog.terminate());
      watchdog.on("message", ({ ping, stopped }) => {
        if (ping) Atomics.store(shared, ANSWERED_PING, ping);
        else onInterrupt(stopped);
      });
      onReady();
    });
  } catch {
    // At the process limit there is no watchdog, and the supervisor ends a busy loop by force.
    onReady();
  }
}

/** @param {number} cell Zero for none. */
function setRunningCell(cell) {
  Atomics.store(shared, RUNNING_CELL, cell);
}

/**
 * Keeps the watchdog from cutting a frame short.
 *
 * @param {() => void} send
 */
function undisturbed(send) {
  Atomics.store(shared, IS_SENDING, 1);
  try {
    send();
  } finally {
    Atomics.store(shared, IS_SENDING, 0);
  }
}

/**
 * Unwinds to the event loop. No `catch` or `finally` runs.
 *
 * @returns {never}
 */
function unwind() {
  const session = new (require("node:inspector").Session)();
  session.connect();
  process.nextTick(() => session.disconnect());
  session.post("Runtime.terminateExecution");
  for (;;);
}

/**
 * Cancels the timers set since `asyncId` was issued, so that what waits on them never resumes.
 *
 * @param {number} asyncId
 */
function cancelTimersSince(asyncId) {
  // @ts-expect-error: `--expose-internals` makes it reachable.
  const { timerListMap, async_id_symbol: id } = require("internal/timers");
  const timers = [];
  for (const list of Object.values(timerListMap)) {
    for (let timer = list._idleNext; timer && timer !== list; timer = timer._idleNext) {
      // Node's own housekeeping uses unreferenced ones.
      if (timer[id] > asyncId && timer.hasRef()) timers.push(timer);
    }
  }
  for (const timer of timers) clearTimeout(timer);
}

module.exports = { cancelTimersSince, listen, setRunningCell, undisturbed, unwind };
