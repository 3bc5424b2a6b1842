import { join } from "node:path";
import { apply, createRandom, InputError, loadModel, normalised, registry, saveModel, sum, train, z } from "mixfit";
import { expect, test, vi } from "vitest";
import { createTemporaryDirectory } from "./support/cli.ts";

const KINDS = ["projector", "fitter", "estimator"];

function drawEvents(size, seed) {
  const random = createRandom(seed);
  const kind = Array.from({ length: size }, () => (random.uniform() < 0.4 ? "a" : "b"));
  return { kind, x: Float64Array.from(kind, (name) => random.normal() + (name === "a" ? 1 : -1)) };
}

const computeMeanPosterior = (posteriors, isSelected = (_row) => true) => {
  const selected = posteriors.filter((_, index) => index % 2 === 0 && isSelected(index / 2));
  return sum(selected) / selected.length;
};

/** A plugin whose states are wrapped as `{ v1: … }`, `{ v2: … }` and so on, so that one of another version is unusable. */
function createPlugin(versions = {}, hasMigration = true) {
  const getKey = (kind) => `v${versions[kind] ?? 1}`;
  const wrapState = (kind, state) => ({ [getKey(kind)]: state });
  const implementations = {
    projector: {
      train: () => wrapState("projector", { slope: 2 }),
      project: (state, { columns }) =>
        Float64Array.from(
          [...columns[0]].flatMap((x) => normalised([Math.exp(state[getKey("projector")].slope * x), 1])),
        ),
    },
    // It gives no covariance, so core prepares it again for each bootstrap replica.
    fitter: {
      prepare: ({ posteriors, labels }) =>
        wrapState(
          "fitter",
          [0, 1].map((label) => computeMeanPosterior(posteriors, (row) => labels[row] === label)),
        ),
      fit(state, [{ copies }]) {
        const [first, second] = state[getKey("fitter")];
        const fraction = (computeMeanPosterior(copies[0]) - second) / (first - second);
        return { fractions: [fraction, 1 - fraction] };
      },
    },
    estimator: {
      async train(_sample, { projector, fitter }, context) {
        const { projection, training } = await context.project(projector);
        return wrapState("estimator", [
          projection,
          await (await context.fitter(fitter)).prepare(training, {}, context),
        ]);
      },
      async estimate(state, _mixture, { fitter }, context) {
        const [projection, fitterState] = state[getKey("estimator")];
        return (await context.fitter(fitter)).fit(fitterState, await context.project(projection), {}, context);
      },
    },
  };
  const defineComponent = (kind) => ({
    name: "own",
    description: "",
    options: z.object({}),
    stateVersion: versions[kind],
    migrateState: hasMigration
      ? vi.fn((state, storedVersion) => wrapState(kind, state[`v${storedVersion}`]))
      : undefined,
    load: () => implementations[kind],
    ...(kind === "estimator" && { uses: { projector: "own", fitter: "own" } }),
  });
  return { name: "mine", ...Object.fromEntries(KINDS.map((kind) => [`${kind}s`, [defineComponent(kind)]])) };
}

const createSettings = (plugin) => ({ threads: 1, registry: registry.with([plugin]) });
const applyWith = async (plugin, model) =>
  (await apply(model, { data: { x: drawEvents(300, 2).x } }, createSettings(plugin))).results;

async function trainAndReload(plugin) {
  const file = join(createTemporaryDirectory(), "model.mixfit");
  const pipeline = { training: { data: drawEvents(300, 1), label: "kind" }, estimators: { own: "own" } };
  await saveModel(await train(pipeline, createSettings(plugin)), file);
  return loadModel(file);
}

test.each([[["projector"]], [["fitter"]], [["estimator"]], [KINDS]])(
  "a stored model gives the same results after the state of its %j changes, and each state is migrated once",
  async (changedKinds) => {
    const released = createPlugin({ projector: 2 });
    const model = await trainAndReload(released);
    const expected = await applyWith(released, model);
    expect(expected[0].errorParts.training[0]).toBeGreaterThan(0);

    const upgraded = createPlugin({ projector: 2, ...Object.fromEntries(changedKinds.map((kind) => [kind, 3])) });
    expect(await applyWith(upgraded, model)).toEqual(expected);
    const storedVersions = { projector: [2, 2, 2, 2, 2], fitter: [1], estimator: [1] };
    for (const kind of KINDS) {
      const { calls } = upgraded[`${kind}s`][0].migrateState.mock;
      expect(calls.map(([, version]) => version)).toEqual(changedKinds.includes(kind) ? storedVersions[kind] : []);
    }
  },
);

test.each(KINDS)("a %s that cannot read the stored version is named, with the remedy", async (kind) => {
  const model = await trainAndReload(createPlugin({ [kind]: 2 }));
  const prefix = `The model has state version 2 of the ${kind} "own", which now reads version`;
  await expect(applyWith(createPlugin(), model)).rejects.toEqual(
    new InputError(`${prefix} 1. Upgrade the plugin "mine", or train again.`),
  );
  await expect(applyWith(createPlugin({ [kind]: 3 }, false), model)).rejects.toEqual(
    new InputError(`${prefix} 3. It has no "migrateState", so train again.`),
  );
});

test("a state with no recorded version, as in format 1, has version 1", async () => {
  const model = await trainAndReload(createPlugin());
  const expected = await applyWith(createPlugin(), model);
  const [{ trainedStates, projected }] = model.slices[0];
  delete projected.projection.stateVersion;
  trainedStates[0] = { model: trainedStates[0].model };
  expect(await applyWith(createPlugin({ projector: 2, fitter: 2, estimator: 2 }), model)).toEqual(expected);
});
