// A thread that hears SIGINT while the main one is busy, and then unwinds the main one.
"use strict";

const { Session } = require("node:inspector");
const { constants } = require("node:os");
const { parentPort, workerData } = require("node:worker_threads");

const PATIENCE_MS = 100;
/** @type {Int32Array} */
const shared = workerData.shared;
const { RUNNING_CELL, ANSWERED_PING, IS_SENDING } = workerData;

// A worker's `process` emits no signals. The module that gives the binding warns when loaded.
process.emitWarning = () => {};
// @ts-expect-error: `--expose-internals` makes it reachable.
const { Signal } = require("internal/test/binding").internalBinding("signal_wrap");

let pings = 0;
const signal = new Signal();
signal.onsignal = () => {
  const cell = Atomics.load(shared, RUNNING_CELL);
  const ping = ++pings;
  parentPort?.postMessage({ ping });
  setTimeout(insist, PATIENCE_MS, ping, cell);
};
signal.start(constants.signals.SIGINT);
parentPort?.postMessage("listening");

/**
 * @param {number} ping
 * @param {number} cell
 */
function insist(ping, cell) {
  const running = Atomics.load(shared, RUNNING_CELL);
  const isOver = running !== 0 && running !== cell;
  if (isOver || ping !== pings || Atomics.load(shared, ANSWERED_PING) >= ping) return;
  const checkAgain = () => setTimeout(insist, PATIENCE_MS, ping, cell);
  if (Atomics.load(shared, IS_SENDING)) return void checkAgain();
  const session = new Session();
  session.connectToMainThread();
  session.post("Runtime.terminateExecution", () => {
    session.disconnect();
    parentPort?.postMessage({ stopped: cell });
    checkAgain();
  });
}
