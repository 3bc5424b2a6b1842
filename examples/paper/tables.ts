// Tables 1 and 2 of Garrido, Gómez, Juste and Gaitan, Comput. Phys. Commun. 104 (1997) 37, at full size.
import { alignColumns } from "@mixfit/report";
import { apply, registry, train, type Result } from "mixfit";
import trueDensities from "./true-densities.ts";

const TABLES = [
  {
    truth: "1/3 : 1/3 : 1/3",
    mixture: { events: 300_000, fractions: [1, 1, 1] },
    published: ["The paper's network, on its own draw", "0.3288 ± 0.0105", "0.3230 ± 0.0097", "0.845", "", ""],
  },
  {
    truth: "0.4 : 0.2 : 0.4",
    mixture: { events: 250_000, fractions: [0.4, 0.2, 0.4] },
    published: ["The paper's network, on its own draw", "0.1933 ± 0.0106", "0.3870 ± 0.0104", "0.841", "", ""],
  },
];

function formatRow(result: Result): string[] {
  if (result.error) throw new Error(result.error.message);
  const [first, second, third] = result.errorParts!.mixture;
  // The fractions sum to 1, so their three errors fix the correlation.
  const correlation = (first ** 2 - second ** 2 - third ** 2) / (2 * second * third);
  return [
    result.estimator,
    `${result.fractions[1].toFixed(4)} ± ${second.toFixed(4)}`,
    `${result.fractions[2].toFixed(4)} ± ${third.toFixed(4)}`,
    correlation.toFixed(3),
    ...result.errors!.slice(1).map((error) => error.toFixed(4)),
  ];
}

const settings = { registry: registry.with([trueDensities]) };
console.log("Training on 750,000 events of three 10-dimensional normal classes.");
const model = await train(
  {
    training: { generate: { use: "gaussians", events: 750_000, fractions: [1, 1, 1] } },
    estimators: {
      "Likelihood fit to the true densities": "true-densities",
      "Network, score fit (the default)": "nn-projection",
      "Network, binned Poisson fit": { use: "nn-projection", fitter: "poisson" },
    },
  },
  settings,
);

for (const [index, { truth, mixture, published }] of TABLES.entries()) {
  // Another seed for each table, so that their mixtures are separate draws.
  const { results } = await apply(
    { ...model, seed: model.seed + 1 + index },
    { generate: { use: "gaussians", ...mixture } },
    settings,
  );
  console.log(`\nTable ${index + 1}: ${mixture.events.toLocaleString("en")} events, true fractions ${truth}`);
  console.log(
    alignColumns([
      ["Method", "α2", "α3", "Correlation", "Full σ(α2)", "Full σ(α3)"],
      ...results.map(formatRow),
      published,
    ]).join("\n"),
  );
}
console.log(
  "\n± is the mixture's sampling uncertainty, as in the paper. The full error adds that of the training sample.",
);
