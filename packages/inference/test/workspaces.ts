import { createRandom } from "@mixfit/core";
import { createContext } from "@mixfit/core/host";

export const context = createContext({ seed: 1 });

export const createSample = (name, data, ...modifiers) => ({ name, data, modifiers });

export const createNormfactor = (name = "mu") => ({ name, type: "normfactor", data: null });

/** A workspace of one channel, whose parameter of interest is `mu`. */
export function createWorkspace(samples, observed, parameters: object[] = []) {
  return {
    channels: [{ name: "channel", samples }],
    observations: [{ name: "channel", data: observed }],
    measurements: [{ name: "measurement", config: { poi: "mu", parameters } }],
    version: "1.0.0",
  };
}

/** One bin with a known background, where `mu` is the signal count over `signal`. */
export const createCountingWorkspace = (background, observed, signal = 1, parameters: object[] = []) =>
  createWorkspace(
    [createSample("signal", [signal], createNormfactor()), createSample("background", [background])],
    [observed],
    parameters,
  );

const round = (value) => Number(value.toPrecision(4));

/** A workspace with every type of modifier, and with empty bins, zero uncertainties and fixed parameters. */
export function createRandomWorkspace(seed, variationSize = 0.15) {
  const random = createRandom(seed, "workspace");
  const draw = (low, high) => low + (high - low) * random.uniform();
  const isChosen = (probability) => random.uniform() < probability;
  const [channelCount, scale, strength] = [1 + random.integer(3), 10 ** draw(0, 3), isChosen(0.4) ? 0 : draw(0, 2)];
  const sharedBinCount = channelCount > 1 && isChosen(0.3) ? 1 + random.integer(4) : undefined;
  const hasSharedStaterror = isChosen(0.2);

  function createModifiers(data) {
    const modifiers: object[] = [];
    for (const name of random.shuffle(["jes", "Pdf", "b_tag", "scale"])) {
      if (isChosen(0.35)) {
        const shift = draw(-0.2, 0.2);
        modifiers.push({
          name,
          type: "normsys",
          data: { hi: round(1 + shift), lo: round(1 - shift * draw(0.6, 1.4)) },
        });
      }
      if (!isChosen(0.3)) continue;
      const shifts = data.map((value) => value * variationSize * draw(-1, 1));
      const vary = (factor) => data.map((value, bin) => round(value + factor * shifts[bin]));
      modifiers.push({ name, type: "histosys", data: { hi_data: vary(1), lo_data: vary(-draw(0.7, 1.3)) } });
    }
    return isChosen(0.3) ? [...modifiers, { name: "lumi", type: "lumi", data: null }] : modifiers;
  }

  const channels = ["SR", "CR", "another"].slice(0, channelCount).map((name, channelIndex) => {
    const binCount = sharedBinCount ?? 1 + random.integer(5);
    const emptyBin = binCount > 1 && isChosen(0.25) ? random.integer(binCount) : -1;
    const drawYields = (size, zeroProbability) =>
      Array.from({ length: binCount }, (_, bin) =>
        bin === emptyBin || isChosen(zeroProbability) ? 0 : round(size * draw(0.2, 1.5)),
      );
    const drawErrors = (data) => data.map((value) => (isChosen(0.15) ? 0 : round((value || 0.1) * draw(0.02, 0.3))));
    const hasStaterror = hasSharedStaterror || isChosen(0.5);
    const samples = ["ttbar", "W", "fakes"]
      .slice(0, sharedBinCount || hasSharedStaterror ? 3 : 1 + random.integer(3))
      .map((sampleName, index) => {
        const data = drawYields(scale, [0, 0.15, isChosen(0.2) ? 1 : 0.1][index]);
        const modifiers = createModifiers(data);
        if (hasStaterror && index < 2)
          modifiers.push({
            name: hasSharedStaterror ? "stat" : `stat_${name}`,
            type: "staterror",
            data: drawErrors(data),
          });
        if (isChosen(0.25))
          modifiers.push({ name: `shape_${name}_${sampleName}`, type: "shapesys", data: drawErrors(data) });
        if (index === 0 && sharedBinCount) modifiers.push({ name: "free", type: "shapefactor", data: null });
        else if (index === 0 && channelCount > 1 && seed % 2 === 0) modifiers.push(createNormfactor("k"));
        return createSample(sampleName, data, ...modifiers);
      });
    if (channelIndex === 0) {
      const data = drawYields(Math.sqrt(scale) + 0.2 * scale, 0);
      samples.push(createSample("signal", data, createNormfactor(), ...createModifiers(data)));
    }
    return { name, samples };
  });
  const observations = channels.map(({ name, samples }) => ({
    name,
    data: samples[0].data.map((_, bin) => {
      const mean = samples.reduce(
        (total, sample) => total + sample.data[bin] * (sample.name === "signal" ? strength : 1),
        0,
      );
      return mean < 8 && isChosen(0.2) ? 0 : random.poisson(mean * draw(0.95, 1.05));
    }),
  }));
  const names = new Set(
    channels.flatMap(({ samples }) => samples.flatMap(({ modifiers }) => modifiers.map(({ name }) => name))),
  );
  const parameters = [
    { name: "lumi", auxdata: [1.01], sigmas: [0.03], bounds: [[0.8, 1.2]], inits: [1], fixed: isChosen(0.3) },
    ...[
      { name: "jes", fixed: true, inits: [round(draw(-1.5, 1.5))] },
      { name: "Pdf", auxdata: [0.4], bounds: [[-3, 4]] },
      { name: "scale", bounds: [[-0.2, 0.2]] },
      { name: "k", fixed: isChosen(0.5), inits: [1.1], bounds: [[0.2, 3]] },
      { name: "stat_SR", fixed: isChosen(0.7) },
      { name: "mu", bounds: [[0, 30]], inits: [2], fixed: isChosen(0.2) },
    ].filter(() => isChosen(0.3)),
  ].filter(({ name }) => names.has(name));
  return {
    channels,
    observations,
    measurements: [{ name: "measurement", config: { poi: "mu", parameters } }],
    version: "1.0.0",
  };
}

/** The matcher of a number within `tolerance` of `expected`, in proportion. */
export const createRelativeMatcher = (expected, tolerance) => ({
  asymmetricMatch: (actual) => Math.abs(actual - expected) <= tolerance * Math.abs(expected),
  toString: () => `within ${tolerance} of ${expected}`,
});

/** The matchers of a band's observed value and then its five expected ones. */
export function createBandMatcher([observed, ...expected]: number[], tolerance) {
  return {
    observed: createRelativeMatcher(observed, tolerance),
    expected: expected.map((value) => createRelativeMatcher(value, tolerance)),
  };
}
