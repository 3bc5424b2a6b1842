// Replaces this process with one that has the options which a limited address space needs.
import { readAddressSpaceBudget } from "@mixfit/core/host";

const { execPath, execArgv, argv } = process;
const missingOptions = readAddressSpaceBudget()?.nodeOptions.filter((option) => !execArgv.includes(option)) ?? [];
if (missingOptions.length > 0)
  process.execve?.(execPath, [execPath, ...missingOptions, ...execArgv, ...argv.slice(1)], process.env);
