import type { Awaitable } from "../contracts/context.ts";
import type { Defaults, PartKind, PartKinds, Plugin } from "../contracts/plugin.ts";
import { InputError, type KeyPath } from "../errors.ts";
import { quote, formatSuggestion } from "../message-formatting.ts";
import { runWithErrorContext } from "./error-context.ts";

export const PART_KINDS: readonly PartKind[] = [
  "estimator",
  "projector",
  "fitter",
  "source",
  "generator",
  "language",
  "protocol",
  "measure",
];

export interface Entry<Kind extends PartKind> {
  readonly part: PartKinds[Kind];
  readonly plugin: Plugin;
}

const isSamePlugin = (first: Plugin, second: Plugin): boolean =>
  first === second || (first.module !== undefined && first.module === second.module && first.name === second.name);

/** The components that pipelines can name. It is immutable. */
export class Registry {
  readonly #plugins: readonly Plugin[];
  readonly #entries = new Map<PartKind, Entry<PartKind>[]>();

  constructor(plugins: readonly Plugin[] = []) {
    this.#plugins = plugins.filter(
      (plugin, index) => plugins.findIndex((other) => isSamePlugin(plugin, other)) === index,
    );
    // Studies and workers identify a plugin's code by its name.
    const duplicate = this.#plugins.find(
      ({ name }, index) => this.#plugins.findIndex((other) => other.name === name) < index,
    );
    if (duplicate)
      throw new InputError(`Two plugins have the name ${quote(duplicate.name)}. Rename one, or remove it.`, [
        "plugins",
      ]);
    for (const kind of PART_KINDS) {
      const entriesByName = Map.groupBy(this.list(kind), ({ part }) => part.name).values();
      const [first, second] = entriesByName.find((entries) => entries.length > 1) ?? [];
      if (!first) continue;
      throw new InputError(
        `The plugins ${quote(first.plugin.name)} and ${quote(second.plugin.name)} both have the ${kind} ` +
          `${quote(first.part.name)}. Rename one, or remove its plugin.`,
        ["plugins"],
      );
    }
  }

  get plugins(): readonly Plugin[] {
    return this.#plugins;
  }

  /** A registry with `plugins` added. Throws an `InputError` if two plugins, or two components of one kind, share a name. */
  with(plugins: readonly Plugin[]): Registry {
    return plugins.length === 0 ? this : new Registry([...this.#plugins, ...plugins]);
  }

  /** Every component of one kind, with its plugin. */
  list<Kind extends PartKind>(kind: Kind): Entry<Kind>[] {
    return this.#plugins.flatMap((plugin) =>
      ((plugin[`${kind}s`] ?? []) as PartKinds[Kind][]).map((part) => ({ part, plugin })),
    );
  }

  /** The name of the component that is used where a pipeline names none. */
  getDefault(role: keyof Defaults): string {
    const name = this.#plugins.find(({ defaults }) => defaults?.[role])?.defaults?.[role];
    if (name === undefined) throw new InputError(`No plugin gives a default ${role}. Use mixfit's own registry.`);
    return name;
  }

  /** A component by name. Throws an `InputError` at `path`, with the closest match, if there is none. */
  find<Kind extends PartKind>(kind: Kind, name: string, path?: KeyPath): Entry<Kind> {
    const entries = this.#entries.getOrInsertComputed(kind, () => this.list(kind)) as Entry<Kind>[];
    const entry = entries.find(({ part }) => part.name === name);
    if (entry) return entry;
    const otherKind = PART_KINDS.find((other) => this.list(other).some(({ part }) => part.name === name));
    const validNames = entries.map(({ part }) => part.name);
    const hint = otherKind ? ` It is the name of ${otherKind === "estimator" ? "an" : "a"} ${otherKind}.` : "";
    throw new InputError(`Unknown ${kind} ${quote(name)}.${hint} ${formatSuggestion(name, validNames)}`, path);
  }

  /** Runs a component's code, so that an error in it is reported with the names of the component and its plugin. */
  runWithErrorContext<Value>(kind: PartKind, name: string, work: () => Awaitable<Value>): Promise<Value> {
    return runWithErrorContext({ kind, name, plugin: this.find(kind, name).plugin }, work);
  }
}
