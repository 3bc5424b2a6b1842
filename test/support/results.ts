// Result documents with chosen numbers, for tests of their presentation.

export function createEstimate(fraction, keys = {}) {
  const fractions = [fraction, 1 - fraction];
  return {
    estimator: "fit",
    events: 1000,
    fractions,
    errors: [0.02, 0.02],
    errorParts: { mixture: [0.016, 0.016], training: [0.012, 0.012] },
    level: 0.6827,
    intervals: fractions.map((value) => [value - 0.02, value + 0.02]),
    warnings: [],
    ...keys,
  };
}

export const createSlices = (fractions, keys = {}) =>
  fractions.map((fraction, index) =>
    createEstimate(fraction, { slice: `lgE in [${index}, ${index + 1})`, sliceRange: [index, index + 1], ...keys }),
  );

export const createDocument = (results, pipeline = {}, classes = ["signal", "background"]) => ({
  format: 1,
  classes,
  results,
  provenance: { version: "0", seed: 1, pipeline, inputs: [] },
});

export function createTest(isBlind = false) {
  const createBand = (observed, expected) => ({ ...(!isBlind && { observed }), expected });
  return {
    method: "asymptotic",
    level: 0.95,
    value: 40,
    ...(!isBlind && { significance: 9.5, pValue: 1.049e-21 }),
    cls: createBand(0.06, [0.001, 0.01, 0.04, 0.2, 0.5]),
    upperLimit: createBand(52, [15, 20, 28, 39, 53]),
    scan: [0, 20, 40, 60].map((value) => ({
      value,
      ...createBand(
        0.05 ** (value / 52),
        [15, 20, 28, 39, 53].map((limit) => 0.05 ** (value / limit)),
      ),
    })),
    warnings: [],
  };
}

const createChannel = (name, observed) => ({
  name,
  observed,
  expected: observed.map((count) => count + 1),
  samples: [
    { name: "signal", expected: observed.map(() => 1) },
    { name: "background", expected: observed },
  ],
});

export const WORKSPACE_DOCUMENT = createDocument(
  [
    {
      estimator: "histfactory",
      events: 1014,
      fractions: [],
      level: 0.6827,
      workspace: {
        measurement: "search",
        isBlind: false,
        poi: { name: "mu", value: 1.2, error: 0.4, interval: [0.8, 1.6] },
        channels: [createChannel("control", [1000]), createChannel("search", [10, 4, 0])],
      },
      parameters: [
        { name: "mu", type: "normfactor", state: "free", value: 1.2, error: 0.4, impacts: [] },
        { name: "norm", type: "normfactor", state: "free", value: 0.9, error: 0.1, impacts: [0.05] },
        {
          name: "scale",
          type: "normsys",
          state: "free",
          value: 0.3,
          error: 0.9,
          pull: 0.3,
          constraint: 0.9,
          impacts: [-0.1],
        },
        { name: "lumi", type: "lumi", state: "fixed", value: 1, error: 0, impacts: [0] },
      ],
      hypothesisTest: createTest(),
      details: { profileScans: [{ name: "mu", values: [0, 1.2, 2.4], statistics: [9, 0, 9] }] },
      warnings: [],
    },
  ],
  {},
  [],
);
