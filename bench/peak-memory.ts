// Loaded with --import, it prints the process's peak resident memory in kB as it exits.
import { readFileSync } from "node:fs";

process.on("exit", () => {
  // On Linux, `maxRSS` starts from the peak of the process that spawned this one.
  const peak =
    process.platform === "linux"
      ? /^VmHWM:\s*(\d+)/m.exec(readFileSync("/proc/self/status", "utf8"))![1]
      : process.resourceUsage().maxRSS;
  console.error(`peak ${peak}`);
});
