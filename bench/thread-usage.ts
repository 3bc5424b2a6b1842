// Loaded with --import, it prints the CPU seconds of the main thread and of the whole process as that exits.
import { isMainThread } from "node:worker_threads";

if (isMainThread) {
  process.on("exit", () => {
    const seconds = [process.threadCpuUsage(), process.cpuUsage()].map(({ user, system }) => (user + system) / 1e6);
    console.error(`cpu ${seconds.join(" ")}`);
  });
}
