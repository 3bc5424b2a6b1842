import { readFileSync } from "node:fs";

// Node's types leave WebAssembly to the browser's library.
interface Memory {
  readonly buffer: ArrayBuffer;
  grow(pages: number): number;
}

declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Memory: new (pages: { initial: number; maximum: number }) => Memory;
  Instance: new (module: object, imports: { env: { memory: Memory } }) => { readonly exports: unknown };
};

const PAGE_BYTES = 65_536;
const CACHE_LINE_BYTES = 64;
const EXTRA_PAGES = 4;
/** A memory reserves address space up to its maximum, which counts against `ulimit -v`. */
const INITIAL_MAX_PAGES = 256;
const WASM32_MAX_PAGES = 65_536;
const compiledModules = new Map<string, object>();

/** An instance of one of our modules, with a memory of its own that is freed with it. */
export class Heap<Kernels> {
  /** `allocate` may replace the instance, so keep no reference across that call. */
  kernels!: Kernels;
  readonly #module: object;
  #memory!: Memory;
  #maxPages = INITIAL_MAX_PAGES;
  /** The module's own constants lie in the first page. */
  #nextAddress = PAGE_BYTES;

  /** `name` is a directory of `assembly`. */
  constructor(name: string) {
    this.#module = compiledModules.getOrInsertComputed(
      name,
      () => new WebAssembly.Module(readFileSync(new URL(`../dist/${name}.wasm`, import.meta.url))),
    );
    this.#instantiate(1);
  }

  /** The address of `count` zeroed 32-bit cells. It may detach the views taken before it. */
  allocate(count: number): number {
    const address = this.#nextAddress;
    this.#nextAddress += Math.ceil((count * 4) / CACHE_LINE_BYTES) * CACHE_LINE_BYTES;
    const { buffer } = this.#memory;
    if (this.#nextAddress <= buffer.byteLength) return address;
    const pageCount = Math.ceil(this.#nextAddress / PAGE_BYTES) + EXTRA_PAGES;
    if (pageCount <= this.#maxPages) {
      runAllocation(pageCount, () => this.#memory.grow(pageCount - buffer.byteLength / PAGE_BYTES));
      return address;
    }
    const previous = this.#memory;
    this.#maxPages = Math.min(WASM32_MAX_PAGES, 2 * pageCount);
    this.#instantiate(pageCount);
    new Uint8Array(this.#memory.buffer).set(new Uint8Array(buffer, 0, address));
    // This detaches the views of the previous memory, as growth in place does.
    previous.grow(0);
    return address;
  }

  #instantiate(pageCount: number): void {
    const memory = runAllocation(
      pageCount,
      () => new WebAssembly.Memory({ initial: pageCount, maximum: this.#maxPages }),
    );
    this.kernels = new WebAssembly.Instance(this.#module, { env: { memory } }).exports as Kernels;
    this.#memory = memory;
  }

  getFloatView(address: number, count: number): Float32Array {
    return new Float32Array(this.#memory.buffer, address, count);
  }

  getIntegerView(address: number, count: number): Uint32Array {
    return new Uint32Array(this.#memory.buffer, address, count);
  }
}

function runAllocation<Value>(pageCount: number, allocate: () => Value): Value {
  try {
    return allocate();
  } catch (cause) {
    const remedy =
      pageCount > WASM32_MAX_PAGES
        ? "The limit is 4,096 MB. Train on fewer events or features."
        : 'If "ulimit -v" limits the address space, raise the limit, or start node with --disable-wasm-trap-handler.';
    const megabytes = Math.ceil((pageCount * PAGE_BYTES) / 2 ** 20);
    const error = new Error(`Cannot allocate ${megabytes} MB of WebAssembly memory. ${remedy}`, { cause });
    // Core recognises its errors by name. Past the fixed limit, only this estimator fails.
    throw pageCount > WASM32_MAX_PAGES ? error : Object.assign(error, { name: "ResourceError" });
  }
}
