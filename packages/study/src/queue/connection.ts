import { isIP } from "node:net";
import { InputError, getErrorMessage } from "@mixfit/core";
import { Redis } from "ioredis";

export const QUEUE_NAME = "mixfit";
/** The expiry of every key, so that those of a killed coordinator do not stay. */
export const TTL_SECONDS = 24 * 60 * 60;

const CONNECT_TIMEOUT_MS = 4000;
const RETRY_DELAY_MS = 500;
/** Redis takes strings of up to 512 MB, and blocks other clients while it copies one. */
const CHUNK_BYTES = 2 ** 23;

/** BullMQ's default. */
const QUEUE_PREFIX = `bull:${QUEUE_NAME}:`;
/** BullMQ's keys that have no expiry. It removes old jobs only when another finishes. */
const QUEUE_KEYS = ["wait", "active", "completed", "failed", "stalled", "marker", "events", "meta", "id"];
/** `EXPIRE … NX` would need Redis 7. */
const EXPIRE_SCRIPT = `for _, key in ipairs(KEYS) do
  if ARGV[2] == "renew" or redis.call("TTL", key) == -1 then redis.call("EXPIRE", key, ARGV[1]) end
end`;
/** How a server in cluster mode rejects a command on keys of several hash slots. */
const CLUSTER_ERROR = /^(CROSSSLOT|CLUSTERDOWN|MOVED)\b/;

/** A worker's reply. `mismatch` says how its version or plugins differ from the study's. */
export interface JobReply {
  readonly isDone: boolean;
  readonly mismatch?: string;
}

/** Connections to Redis or Valkey that reconnect by themselves, and the blobs kept there. */
export class QueueConnection implements Disposable {
  /** For short commands: jobs, their locks, and the check that the server is alive. */
  readonly client: Redis;
  /** Replies come in order, so a blob on the other connection would delay those commands until they time out. */
  readonly #transferClient: Redis;
  /** With no credentials, for messages. */
  readonly address: string;
  #lastError = "no answer";

  private constructor(url: URL) {
    this.address = `${url.protocol}//${url.host}`;
    const password = process.env.MIXFIT_QUEUE_PASSWORD;
    // The client prefers an address to its options, even where the address has only a user's name.
    if (password && !url.password) url.password = encodeURIComponent(password);
    this.client = this.#createClient(url);
    this.#transferClient = this.#createClient(url);
  }

  #createClient({ href, protocol, hostname }: URL): Redis {
    // Node.js sends a TLS server name only on request, and RFC 6066 forbids an IP address as one.
    const hasServerName = protocol === "rediss:" && !hostname.startsWith("[") && isIP(hostname) === 0;
    const client = new Redis(href, {
      maxRetriesPerRequest: null,
      retryStrategy: (): number => RETRY_DELAY_MS,
      ...(hasServerName && { tls: { servername: hostname } }),
    });
    client.on("error", (error) => (this.#lastError = getErrorMessage(error) || "connection refused"));
    return client;
  }

  static async connect(address: string): Promise<QueueConnection> {
    const url = URL.parse(address);
    if (!url || !isRedisUrl(url)) {
      throw new InputError(
        "The queue's address must look like redis://host:6379, or rediss:// for TLS. Percent-encode any special characters in a password.",
      );
    }
    const connection = new QueueConnection(url);
    const connected = Promise.withResolvers<boolean>();
    using _timer = setTimeout(connected.resolve, CONNECT_TIMEOUT_MS, false);
    // These keys lie in several hash slots, as do those of BullMQ's scripts.
    const probe = connection.client.exists(QUEUE_KEYS.map((name) => QUEUE_PREFIX + name));
    Promise.all([probe, connection.#transferClient.ping()]).then(
      () => connected.resolve(true),
      (error: unknown) => {
        connection.#lastError = getErrorMessage(error);
        connected.resolve(false);
      },
    );
    if (await connected.promise) return connection;
    connection[Symbol.dispose]();
    if (!CLUSTER_ERROR.test(connection.#lastError)) throw connection.createUnreachableError();
    throw new InputError(
      `The server at ${connection.address} runs in cluster mode, which the queue does not support. Use one with "cluster-enabled no".`,
    );
  }

  createUnreachableError(): Error {
    return new Error(
      `Cannot use the queue at ${this.address}: ${this.#lastError.replace(/\.$/, "")}. Check that the server runs, and its address and password.`,
    );
  }

  /** Gives the queue's keys and those of some jobs an expiry. Only `renew` extends one that is set. */
  async expireQueue(jobIds: readonly string[], mode: "renew" | "if-unset"): Promise<void> {
    const keys = [...QUEUE_KEYS, ...jobIds].map((name) => QUEUE_PREFIX + name);
    await this.client.eval(EXPIRE_SCRIPT, keys.length, ...keys, TTL_SECONDS, mode);
  }

  /** Also renews the blob's expiry. */
  async hasBlob(key: string): Promise<boolean> {
    return (await this.client.expire(getBlobKey(key), TTL_SECONDS)) === 1;
  }

  async putBlob(key: string, bytes: Buffer): Promise<void> {
    const chunks = Array.from({ length: Math.ceil(bytes.length / CHUNK_BYTES) }, (_, index) =>
      bytes.subarray(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES),
    );
    const replies = await this.#transferClient
      .multi()
      .del(getBlobKey(key))
      .rpush(getBlobKey(key), ...chunks)
      .expire(getBlobKey(key), TTL_SECONDS)
      .exec();
    const failure = replies?.find(([error]) => error)?.[0];
    if (failure) throw failure;
  }

  async getBlob(key: string): Promise<Buffer | undefined> {
    const chunks = await this.#transferClient.lrangeBuffer(getBlobKey(key), 0, -1);
    return chunks.length > 0 ? Buffer.concat(chunks) : undefined;
  }

  async removeBlobs(keys: readonly string[]): Promise<void> {
    await this.client.unlink(...keys.map(getBlobKey));
  }

  [Symbol.dispose](): void {
    this.client.disconnect();
    this.#transferClient.disconnect();
  }
}

/** An unencoded character in a password moves part of it into the host, path or query, and so into messages. */
function isRedisUrl({ protocol, username, password, hostname, pathname, search, hash }: URL): boolean {
  try {
    decodeURIComponent(`${username}:${password}`);
  } catch {
    return false;
  }
  const isRedis = ["redis:", "rediss:"].includes(protocol);
  return isRedis && hostname !== "" && /^\/?\d*$/.test(pathname) && !search.includes("@") && hash === "";
}

const getBlobKey = (key: string): string => `${QUEUE_NAME}:blob:${key}`;
