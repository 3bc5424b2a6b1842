import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

const MAX_STDERR_LENGTH = 2000;

export interface Reply {
  readonly needsModel?: boolean;
  readonly error?: string;
  readonly byteCounts: readonly number[];
  /** The reply's buffers, joined. */
  readonly payload: Uint8Array<ArrayBuffer>;
}

/** A process of `server.py`. It answers one request at a time, and ends with this thread. */
export class PythonProcess {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #output: AsyncIterator<Buffer>;
  /** Resolves once the process has ended, with the cause. */
  readonly #ended: Promise<string>;
  #lastRequest: Promise<unknown> = Promise.resolve();
  hasEnded = false;

  constructor() {
    const command = process.env.MIXFIT_PYTHON ?? "python3";
    // Threaded sums depend on the number of cores, and mixfit's own threads use those.
    const env = { ...process.env, OMP_NUM_THREADS: "1", OPENBLAS_NUM_THREADS: "1", MKL_NUM_THREADS: "1" };
    const child = spawn(command, ["-B", fileURLToPath(new URL("./server.py", import.meta.url))], { env });
    let stderr = "";
    child.stderr.on("data", (bytes: Buffer) => (stderr = (stderr + bytes.toString()).slice(-MAX_STDERR_LENGTH)));
    // A write to a process that has ended is reported when its reply is read.
    child.stdin.on("error", () => undefined);
    this.#ended = new Promise<string>((resolve) => {
      child.on("error", ({ message }) => resolve(message));
      child.on("close", (code, signal) =>
        resolve(`${signal ?? `exit code ${code}`}, ${stderr.trim().split("\n").at(-1)}`),
      );
    }).then((cause) => {
      this.hasEnded = true;
      return `${command} ended (${cause}). Set MIXFIT_PYTHON to a Python that has scikit-learn.`;
    });
    this.#child = child;
    this.#output = child.stdout[Symbol.asyncIterator]() as AsyncIterator<Buffer>;
  }

  sendRequest(header: object, buffers: readonly ArrayBufferView[]): Promise<Reply> {
    const reply = this.#lastRequest.then(() => this.#exchangeMessages(header, buffers));
    this.#lastRequest = reply.catch(() => undefined);
    return reply;
  }

  async #exchangeMessages(header: object, buffers: readonly ArrayBufferView[]): Promise<Reply> {
    const { stdin, stdout, stderr } = this.#child;
    // An idle process must not keep Node.js running.
    const handles = [this.#child, stdin, stdout, stderr];
    for (const handle of handles) process.ref(handle);
    try {
      stdin.write(`${JSON.stringify({ ...header, byteCounts: buffers.map(({ byteLength }) => byteLength) })}\n`);
      for (const { buffer, byteOffset, byteLength } of buffers)
        stdin.write(new Uint8Array(buffer, byteOffset, byteLength));
      const reply = await this.#readReply();
      if (reply.error !== undefined) throw new Error(reply.error);
      return reply;
    } finally {
      for (const handle of handles) process.unref(handle);
    }
  }

  async #readReply(): Promise<Reply> {
    let start = await this.#readChunk();
    while (!start.includes("\n")) start = Buffer.concat([start, await this.#readChunk()]);
    const headerEnd = start.indexOf("\n");
    const header = JSON.parse(start.toString("utf8", 0, headerEnd)) as Omit<Reply, "payload">;
    const payload = new Uint8Array(header.byteCounts.reduce((total, count) => total + count, 0));
    let offset = start.copy(payload, 0, headerEnd + 1);
    while (offset < payload.length) offset += (await this.#readChunk()).copy(payload, offset);
    return { ...header, payload };
  }

  async #readChunk(): Promise<Buffer> {
    const chunk = await this.#output.next().catch(() => undefined);
    if (!chunk || chunk.done) throw new Error(await this.#ended);
    return chunk.value;
  }
}
