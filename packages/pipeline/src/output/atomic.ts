import { randomUUID } from "node:crypto";
import { globSync, lstatSync, renameSync, rmSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { join, resolve } from "node:path";
import { getSystemErrorMessage } from "node:util";
import { getErrorMessage, InputError, ResourceError } from "@mixfit/core";

type Write = (data: string | Uint8Array) => Promise<void>;

const STAGED_SUFFIX = ".partial";

/** This thread's temporary files that are neither committed nor removed. */
const stagedPaths = new Set<string>();

/** Directories in which other threads, or an earlier process that was killed, may leave temporary files. */
const watchedDirectories = new Set<readonly string[]>();

/** For a process that is about to end without unwinding its stack. */
export function discardStagedFiles(): void {
  for (const path of stagedPaths) discardStagedFile(path);
  for (const directories of watchedDirectories) discardOrphanedFiles(directories);
}

process.on("exit", discardStagedFiles);

/** Registers a temporary file that lasts as long as the process. */
export function removeOnExit(path: string): void {
  stagedPaths.add(path);
}

/** Removes every temporary file in `directories` on disposal, or when the process ends first. */
export function watchOrphanedFiles(directories: readonly string[]): Disposable {
  watchedDirectories.add(directories);
  return {
    [Symbol.dispose](): void {
      watchedDirectories.delete(directories);
      discardOrphanedFiles(directories);
    },
  };
}

function discardOrphanedFiles(directories: readonly string[]): void {
  for (const cwd of directories)
    for (const name of globSync(`*${STAGED_SUFFIX}`, { cwd })) discardStagedFile(join(cwd, name));
}

function discardStagedFile(path: string): void {
  stagedPaths.delete(path);
  try {
    rmSync(path, { force: true });
  } catch {
    // The error that led here is the one to report.
  }
}

const createTemporaryPath = (file: string): string => `${file}.${randomUUID().slice(0, 8)}${STAGED_SUFFIX}`;

/** A system error's message names the temporary file or no file at all. */
function createWriteError(file: string, cause: unknown): ResourceError {
  const { errno, code } = cause as NodeJS.ErrnoException;
  const reason = errno === undefined ? getErrorMessage(cause) : `${code}: ${getSystemErrorMessage(errno)}`;
  const remedy = ["ENOSPC", "EDQUOT", "EFBIG"].includes(code!) ? "Free some space, or give" : "Give";
  return new ResourceError(`Cannot write ${file} (${reason}). ${remedy} another path.`, { cause });
}

/**
 * Changes several files, all or none. Each is staged as a temporary file beside its target, and `commit` renames
 * them in one synchronous step, which no signal handler interrupts. Disposal discards what is not committed.
 */
export class FileTransaction implements Disposable {
  /** Each target's temporary file, or undefined for a target to remove. */
  readonly #changes = new Map<string, string | undefined>();
  readonly #onStage: (() => void) | undefined;

  /** `onStage` is called before each temporary file is created. */
  constructor(onStage?: () => void) {
    this.#onStage = onStage;
  }

  write(file: string, data: string | Uint8Array): Promise<void> {
    return this.stream(file, (write) => write(data));
  }

  /** Stages what `writeContent` writes. */
  async stream<Value>(file: string, writeContent: (write: Write) => Promise<Value>): Promise<Value> {
    const target = resolve(file);
    if (this.#changes.has(target)) throw new InputError(`Two outputs have the path ${file}. Give one another path.`);
    const staged = createTemporaryPath(target);
    this.#changes.set(target, staged);
    // Opened at the first write, so that a process killed before then leaves nothing.
    let opening: Promise<FileHandle> | undefined;
    const useHandle = async (operation: (handle: FileHandle) => Promise<void>): Promise<void> => {
      if (!opening) {
        this.#onStage?.();
        stagedPaths.add(staged);
        opening = open(staged, "wx");
      }
      await opening.then(operation).catch((cause: unknown) => Promise.reject(createWriteError(file, cause)));
    };
    try {
      const value = await writeContent((data) => useHandle((handle) => handle.writeFile(data)));
      await useHandle((handle) => handle.sync());
      return value;
    } catch (error) {
      this.#changes.delete(target);
      discardStagedFile(staged);
      throw error;
    } finally {
      await opening?.then((handle) => handle.close()).catch(() => undefined);
    }
  }

  remove(file: string): void {
    this.#changes.set(resolve(file), undefined);
  }

  commit(): void {
    const backups: string[] = [];
    using rollback = new DisposableStack();
    const rename = (from: string, to: string): void => {
      renameSync(from, to);
      rollback.defer(() => renameSync(to, from));
    };
    for (const [index, [target, staged]] of [...this.#changes].entries()) {
      try {
        // Nothing can fail after the last rename, which therefore replaces its target in one step.
        const needsBackup = index < this.#changes.size - 1 || staged === undefined;
        if (needsBackup && lstatSync(target, { throwIfNoEntry: false })?.isDirectory() === false) {
          backups.push(createTemporaryPath(target));
          rename(target, backups.at(-1)!);
        }
        if (staged !== undefined) rename(staged, target);
      } catch (cause) {
        throw createWriteError(target, cause);
      }
    }
    rollback.move();
    for (const backup of backups) discardStagedFile(backup);
    for (const staged of this.#changes.values()) stagedPaths.delete(staged!);
    this.#changes.clear();
  }

  [Symbol.dispose](): void {
    for (const staged of this.#changes.values()) if (staged !== undefined) discardStagedFile(staged);
    this.#changes.clear();
  }
}

/** Writes one file, which is then either complete or unchanged. */
export async function writeAtomically<Value>(
  file: string,
  writeContent: (write: Write) => Promise<Value>,
): Promise<Value> {
  using transaction = new FileTransaction();
  const value = await transaction.stream(file, writeContent);
  transaction.commit();
  return value;
}
