import { execFileSync } from "node:child_process";

// As in a user's shell: nothing of the npm script that runs these checks.
export const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_|NODE_PATH|INIT_CWD)/.test(name)),
);
env.PATH = env.PATH.split(":")
  .filter((directory) => !directory.includes("node_modules"))
  .join(":");
export const runProgram = (cwd, program, ...parameters) =>
  execFileSync(program, parameters, { cwd, env, encoding: "utf8", stdio: "pipe" });
