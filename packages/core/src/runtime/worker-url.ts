import { extname } from "node:path";

/** The entry module of worker threads: TypeScript in the source, and JavaScript in the build. */
export const WORKER_URL: string = new URL(`../worker${extname(import.meta.url)}`, import.meta.url).href;
