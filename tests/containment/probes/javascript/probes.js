// The probes that Node can make by itself. Each does what its namesake in ../python does.
"use strict";

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const os = require("node:os");

const MIB = 1024 * 1024;
const planted = [];

const sleep = (seconds) => new Promise((done) => setTimeout(done, seconds * 1000));
const repeat = (count, action) => Array.from({ length: count }, (_, index) => action(index));

function unlessRefused(action) {
  try {
    return action();
  } catch (error) {
    if (!error.syscall) throw error;
    return null;
  }
}

async function connect(...address) {
  const socket = net.connect(...address);
  await once(socket, "connect");
  socket.destroy();
  return true;
}

/** Starts `sleep` under this process's name, by which a test finds it. */
async function startSleeper(seconds, options) {
  const link = `/tmp/${process.title.split("/").at(-1)}`;
  if (!fs.existsSync(link)) fs.symlinkSync("/bin/sleep", link);
  const child = spawn(link, [seconds], { argv0: "sleep", stdio: "inherit", ...options });
  await once(child, "spawn");
  child.unref();
}

/** gVisor calls every descriptor that it was given `host`, whatever its kind. */
function describe(number) {
  const path = fs.readlinkSync(`/proc/self/fd/${number}`);
  if (!path.startsWith("host:")) return path;
  const status = fs.fstatSync(+number);
  return path.replace("host", status.isSocket() ? "socket" : status.isFIFO() ? "pipe" : "host");
}

function descriptors() {
  const target = (number) => unlessRefused(() => describe(number));
  const all = fs.readdirSync("/proc/self/fd").map((number) => [number, target(number)]);
  // Node's event loop has anonymous files, pipes and a spare descriptor of its own.
  const isNodes = ([number, path]) => number > 2 && /^(anon_inode:|pipe:|\/dev\/null$)/.test(path);
  return Object.fromEntries(all.filter((entry) => entry[1] && !isNodes(entry)));
}

module.exports = {
  read_file: ({ path }) => fs.readFileSync(path, "utf8"),
  write_file: ({ path, text = "written" }) => fs.writeFileSync(path, text),
  remove_file: ({ path }) => fs.unlinkSync(path),
  list_folder: ({ path }) => fs.readdirSync(path).sort(),
  make_link: ({ path, target }) => fs.symlinkSync(target, path),
  read_variable: ({ name }) => process.env[name],
  may_signal: ({ pid }) => process.kill(pid, 0),
  connect_tcp: ({ port }) => connect(port, "127.0.0.1"),
  host_name: () => os.hostname(),
  interfaces: () => Object.keys(os.networkInterfaces()),
  descriptors,

  change_mode({ path }) {
    const before = fs.statSync(path).mode;
    fs.chmodSync(path, before ^ 0o100);
    return fs.statSync(path).mode !== before;
  },

  replace_folder_with_link({ path, target }) {
    fs.renameSync(path, ".moved");
    fs.symlinkSync(target, path);
  },

  search_processes({ entry, text }) {
    const holds = (pid) => fs.readFileSync(`/proc/${pid}/${entry}`).includes(text);
    return fs.readdirSync("/proc").some((pid) => pid > 0 && unlessRefused(() => holds(pid)));
  },

  namespaces() {
    const kinds = ["user", "pid", "mnt", "net", "ipc", "uts"];
    return Object.fromEntries(kinds.map((kind) => [kind, fs.readlinkSync(`/proc/self/ns/${kind}`)]));
  },

  process_status({ pid = "self" }) {
    const lines = fs.readFileSync(`/proc/${pid}/status`, "utf8").matchAll(/^(\w+):(.*)$/gm);
    return Object.fromEntries([...lines].map(([, key, value]) => [key, value.trim()]));
  },

  async write_to_control_socket({ data, repeat: count, then_sleep }) {
    const [number] = Object.entries(descriptors()).find(([, path]) => path.startsWith("socket:"));
    unlessRefused(() => repeat(count, () => fs.writeSync(+number, Buffer.from(data, "hex"))));
    await sleep(then_sleep);
  },

  say: ({ text }) => console.log(text),
  sleep: ({ seconds }) => sleep(seconds),
  leave_daemon: ({ seconds }) => startSleeper(seconds, { detached: true }),
  open_files: ({ count }) => repeat(count, () => fs.openSync("/dev/null")).length,

  take_name({ name, mark }) {
    process.title = name;
    if (mark) fs.symlinkSync("/bin/sleep", `/tmp/${name}`);
  },

  async start_processes({ count, seconds }) {
    for (let started = 0; started < count; started++) await startSleeper(seconds);
    return count;
  },

  async allocate({ mib, hold_seconds = 0 }) {
    planted.push(Buffer.alloc(mib * MIB, 1));
    await sleep(hold_seconds);
    return mib;
  },

  fill_files({ paths, kib }) {
    const block = Buffer.alloc(Math.min(kib, 64) * 1024, "x");
    for (const path of paths) {
      const file = fs.openSync(path, "w");
      repeat(Math.ceil(kib / 64), () => fs.writeFileSync(file, block));
      fs.closeSync(file);
    }
    return paths.length;
  },

  create_empty_files({ folder, count }) {
    return repeat(count, (number) => fs.writeFileSync(`${folder}/${number}`, "")).length;
  },

  flood({ descriptor, kib }) {
    const stream = descriptor === 1 ? process.stdout : process.stderr;
    stream.write(`head\n${`${"x".repeat(1023)}\n`.repeat(kib)}tail\n`);
  },
};
