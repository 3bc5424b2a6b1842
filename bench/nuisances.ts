// The time and memory of the projection paper's example, with nuisance parameters.
// usage: node bench/nuisances.ts [PARAMETER COUNTS...]
import { writeGaussiansFile, writeJsonFile } from "./inputs.ts";
import { measureCommand } from "./processes.ts";

const FEATURE_COUNT = 10;

/** The first ten parameters shift one feature each by 2% of its width, in all classes, and the next ten scale it by 2%. */
function createNuisances(count: number): object {
  const entries = Array.from({ length: count }, (_, index): [string, object] => {
    const [name, column] = [`p${index}`, `x${(index % FEATURE_COUNT) + 1}`];
    const expression = index < FEATURE_COUNT ? `${column} + 0.02 * ${name}` : `${column} * (1 + 0.02 * ${name})`;
    return [name, { transform: { [column]: expression } }];
  });
  return Object.fromEntries(entries);
}

export async function measureNuisanceCost(counts: readonly number[] = [0, 2, 20]): Promise<string[][]> {
  const training = { file: await writeGaussiansFile(750_000), label: "class" };
  const mixture = await writeGaussiansFile(250_000);
  const rows = counts.map((count) =>
    measureCommand(
      `${count} nuisance parameters`,
      "run",
      writeJsonFile({ training, mixture, nuisances: createNuisances(count) }),
    ),
  );
  return [["750,000 + 250,000 events", "Seconds", "Peak MB"], ...rows];
}

if (import.meta.main)
  await measureNuisanceCost(process.argv.length > 2 ? process.argv.slice(2).map(Number) : undefined);
