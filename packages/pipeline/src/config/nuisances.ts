import { InputError, type KeyPath, quote } from "@mixfit/core";
import { validate } from "@mixfit/core/host";
import type { Origin } from "./resolve.ts";
import { nuisanceSchema } from "./schema.ts";

const MAX_NUISANCES = 100;
const IDENTIFIER = /^[\p{L}_][\p{L}\p{N}_]*$/u;

export interface NuisanceConfig {
  readonly name: string;
  readonly prior: "normal" | "flat";
  readonly classes?: readonly string[];
  /** Expressions for training columns, and for a factor on the event weight. */
  readonly transform?: Readonly<Record<string, string>>;
  readonly weight?: string;
  /** The varied samples, at −1 and +1 or at one of these. */
  readonly samples: readonly { readonly value: 1 | -1; readonly origins: readonly Origin[] }[];
}

/** Checks the key `nuisances`. `resolveSample` turns the keys of `up` or `down` into origins, as for a variation. */
export function resolveNuisances(
  entries: readonly (readonly [string, unknown])[],
  resolveSample: (keys: unknown, path: KeyPath) => readonly Origin[],
): NuisanceConfig[] {
  if (entries.length > MAX_NUISANCES)
    throw new InputError(`The limit is ${MAX_NUISANCES} nuisance parameters. Combine the small ones.`, ["nuisances"]);
  return entries.map(([name, input]) => {
    const path = ["nuisances", name];
    const { up, down, ...keys } = validate(nuisanceSchema, input, path);
    const hasExpression = Object.keys(keys.transform ?? {}).length > 0 || keys.weight !== undefined;
    if (hasExpression === (up !== undefined || down !== undefined))
      throw new InputError(
        'Give either expressions, under "transform" or "weight", or samples, under "up" and "down".',
        path,
      );
    if (hasExpression && !IDENTIFIER.test(name))
      throw new InputError(
        `The expressions must use the name ${quote(name)}, so it may hold only letters, digits and "_".`,
        path,
      );
    const samples = (
      [
        [-1, "down", down],
        [1, "up", up],
      ] as const
    ).flatMap(([value, key, own]) => (own === undefined ? [] : { value, origins: resolveSample(own, [...path, key]) }));
    return { ...keys, name, samples };
  });
}
