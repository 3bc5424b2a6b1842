// The noise in shifts from independently simulated samples. docs/hypothesis-tests.md has the method and its coverage.
import { computeShiftShrinkage } from "@mixfit/inference";
import { addScaled, combineRows, dot, scaleVector, sum, type Vector } from "@mixfit/numeric";
import type { ClassShift, ShiftNoise, Systematic } from "./channel.ts";

/** A class's proportion in each bin, with its standard error. */
export interface NormalisedTemplate {
  readonly shape: Vector;
  readonly errors: Vector;
}

/** One class's systematics, with the uncertainty that the noise of their shifts adds. */
export interface NoiseModel {
  readonly systematics: readonly Systematic[];
  /** The factor on the template's variance in each bin, for the noise that is independent between bins. */
  readonly varianceFactor: number;
  /** The smooth noise: each mode is a change of one standard deviation of its own parameter. */
  readonly modes: readonly { readonly interpolation: Systematic["interpolation"]; readonly changes: Vector }[];
}

/** E[θ² − |θ|] for a unit normal θ. At θ towards a varied sample, the variance gains (θ² − θ) times that of its shift. */
const TWO_SIDED_VARIANCE = 1 - Math.sqrt(2 / Math.PI);
/** θ² − θ at θ = −1, since a single sample's noise is greatest on the mirrored side. */
const ONE_SIDED_VARIANCE = 2;

const listNoises = ({ up, down }: Systematic): ShiftNoise[] => [up, down].flatMap((side) => side?.noise ?? []);

/**
 * Shrinks the asymmetry (up + down) / 2 unless it is significant. It holds the nominal template's noise with the opposite
 * sign, which a fit would cancel by moving θ. `variance` is what the shifts add to the template's, as a multiple of it.
 */
function shrinkAsymmetry(
  systematic: Systematic,
  { shape, errors }: NormalisedTemplate,
): { systematic: Systematic; variance: number } {
  const { up, down, interpolation } = systematic;
  const noises = listNoises(systematic);
  const noiseRatio = sum(noises.map(({ ratio }) => ratio));
  if (!up || !down) return { systematic, variance: ONE_SIDED_VARIANCE * noiseRatio };
  const unshrunkVariance = (TWO_SIDED_VARIANCE * noiseRatio) / 2;
  if (noises.length < 2) return { systematic, variance: unshrunkVariance };

  const slopeVariance = Math.max(0, noiseRatio - 2) / 4;
  const asymmetry = combineRows([up.changes, down.changes], [0.5, 0.5]);
  const pulls = asymmetry.map((change, bin) =>
    errors[bin] > 0 ? (change * (interpolation === "exponential" ? shape[bin] : 1)) / errors[bin] : 0,
  );
  const dof = Math.max(
    ...noises.map(({ modes, residualProportion }) => modes.length + residualProportion * shape.length),
  );
  const { shrinkage, unresolved } = computeShiftShrinkage(dot(pulls, pulls) / (1 + slopeVariance), dof);
  const shrink = (side: ClassShift): ClassShift => ({
    ...side,
    changes: addScaled(side.changes, asymmetry, shrinkage - 1),
  });
  return {
    systematic: { ...systematic, up: shrink(up), down: shrink(down) },
    variance: shrinkage * unshrunkVariance + (1 - shrinkage) * slopeVariance + (unresolved * dot(pulls, pulls)) / dof,
  };
}

/**
 * A smoothed shift's noise is correlated between bins, so it gets normal parameters that all systematics of the class
 * share. As a greater variance of each bin's Poisson factor, it would absorb an excess and bias the signal downwards.
 */
export function modelShiftNoise(systematics: readonly Systematic[], template: NormalisedTemplate): NoiseModel {
  const shrunk = systematics.map((systematic) => shrinkAsymmetry(systematic, template));
  const noisy = shrunk.filter(({ variance }) => variance > 0);
  const residualVariances = noisy.map(
    ({ systematic, variance }) =>
      variance * Math.max(...listNoises(systematic).map((noise) => noise.residualProportion)),
  );
  const modes = noisy.slice(0, 1).flatMap(({ systematic }) => {
    const [{ modes, ratio }] = listNoises(systematic);
    const scale = Math.sqrt(sum(noisy.map(({ variance }) => variance)) / ratio);
    return modes.map((mode) => ({ interpolation: systematic.interpolation, changes: scaleVector(mode, scale) }));
  });
  return { systematics: shrunk.map(({ systematic }) => systematic), varianceFactor: 1 + sum(residualVariances), modes };
}
