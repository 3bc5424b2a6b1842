// h5wasm's compiled HDF5 library. Its JavaScript classes are not used: they share one instance for the whole process,
// box every field of a compound row, and return uninitialised memory when a read fails.
import { getErrorMessage } from "@mixfit/core";
import type { Module } from "h5wasm/node";

export type Library = typeof Module;

let shared: Promise<Library> | undefined;

async function createLibrary(): Promise<Library> {
  const url = new URL("hdf5_util.js", import.meta.resolve("h5wasm/node"));
  const factory = (await import(url.href)) as { default: (settings: object) => Promise<Library> };
  const library = await factory.default({ noInitialRun: true, print: () => {}, printErr: () => {} });
  library.activate_throwing_error_handler();
  return library;
}

export class Hdf5File implements Disposable {
  readonly library: Library;
  readonly id: bigint;
  #hasFailed = false;

  constructor(library: Library, path: string) {
    this.library = library;
    this.id = this.call(() => library.open(path, library.H5F_ACC_RDONLY, false, -1, -1));
  }

  /** An error unwinds the library's C code without its clean-up, so later files get a new instance. */
  call<Value>(operation: () => Value): Value {
    try {
      return operation();
    } catch (error) {
      this.#hasFailed = true;
      shared = undefined;
      // The last entry of HDF5's error stack is the root cause.
      const causes = getErrorMessage(error).match(/(?<=\(\): ).*/g);
      throw causes ? new Error(causes.at(-1), { cause: error }) : error;
    }
  }

  [Symbol.dispose](): void {
    if (!this.#hasFailed) this.call(() => this.library.close_file(this.id));
  }
}

export const openHdf5File = async (path: string): Promise<Hdf5File> =>
  new Hdf5File(await (shared ??= createLibrary()), path);
