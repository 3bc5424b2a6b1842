import type { Objective } from "../contracts/objective.ts";
import { sum } from "../data/arrays.ts";
import { assert, type Skip } from "./assertions.ts";
import { type ComponentUnderTest, MIXTURE_FRACTIONS } from "./component-under-test.ts";

const DIFFERENCE_STEP = 1e-5;
/** Relative to the slope, or to the slope one standard error from the minimum if that is greater. */
const GRADIENT_TOLERANCE = 1e-3;
/** The expected information may stand in for the Hessian. */
const HESSIAN_TOLERANCE = 0.2;
const WILKS_MIXTURE_COUNT = 100;
/** The mean of 100 χ² of 2 degrees of freedom is uncertain by a tenth, and the templates' noise adds to it. */
const MAX_WILKS_RATIO = 1.6;

const dot = (left: readonly number[], right: readonly number[]): number =>
  sum(left.map((value, i) => value * right[i]));

/** The point with `fractions`, and with the other blocks at their initial values. */
const buildPoint = ({ parameters }: Objective, fractions: readonly number[]): number[] =>
  parameters.flatMap((block) => {
    if (block.kind === "real") return block.initial;
    return block.name === "fractions"
      ? fractions
      : (block.initial ?? block.classes.map(() => 1 / block.classes.length));
  });

/** Each real parameter's axis, and each move of probability from a simplex's first class to another. */
function listDirections({ parameters }: Objective, size: number): { name: string; direction: number[] }[] {
  const createDirection = (rising: number, falling?: number): number[] =>
    Array.from({ length: size }, (_, index) => Number(index === rising) - Number(index === falling));
  let end = 0;
  return parameters.flatMap((block) => {
    const start = end;
    end += block.kind === "real" ? 1 : block.classes.length;
    if (block.kind === "real") return { name: block.name, direction: createDirection(start) };
    return block.classes
      .slice(1)
      .map((name, k) => ({ name: `${block.name} of ${name}`, direction: createDirection(start + k + 1, start) }));
  });
}

function assertDerivatives(objective: Objective, point: readonly number[]): void {
  const { gradient, hessian } = objective.evaluate(point, 2);
  for (const { name, direction } of listDirections(objective, point.length)) {
    const [below, above] = [-DIFFERENCE_STEP, DIFFERENCE_STEP].map((step) =>
      objective.evaluate(
        point.map((value, i) => value + step * direction[i]),
        1,
      ),
    );
    // A parameter may start at the edge of its domain.
    if (!Number.isFinite(below.value + above.value)) continue;
    const slope = (above.value - below.value) / (2 * DIFFERENCE_STEP);
    const curvature = (dot(above.gradient!, direction) - dot(below.gradient!, direction)) / (2 * DIFFERENCE_STEP);
    const ownSlope = dot(gradient!, direction);
    const ownCurvature = dot(
      hessian!.map((row) => dot(row, direction)),
      direction,
    );
    assert(
      Math.abs(ownSlope - slope) <= GRADIENT_TOLERANCE * Math.max(Math.abs(slope), Math.sqrt(Math.abs(curvature))),
      `Along ${name} its gradient gives ${ownSlope.toPrecision(5)}, but finite differences give ${slope.toPrecision(5)}.`,
    );
    assert(
      Math.abs(ownCurvature - curvature) <= HESSIAN_TOLERANCE * Math.abs(curvature),
      `Along ${name} its Hessian gives ${ownCurvature.toPrecision(5)}, but finite differences give ${curvature.toPrecision(5)}.`,
    );
  }
}

/**
 * The derivatives match finite differences, and the objective has the scale of −2 ln L: by Wilks's theorem, it rises
 * from the fit to the truth by one less than the number of classes, on average.
 */
export async function checkObjective(component: ComponentUnderTest): Promise<Skip | undefined> {
  const fitter = await component.registry.find("fitter", component.name).part.load();
  if (!fitter.createObjective) return { reason: 'It has no "createObjective".' };
  const trained = await component.getTrained();
  const { objective } = await component.estimate(trained);
  assertDerivatives(objective!, buildPoint(objective!, MIXTURE_FRACTIONS));
  // With further parameters, the rise would need a profile.
  if (objective!.parameters.length > 1) return undefined;

  let meanRise = 0;
  for (let draw = 0; draw < WILKS_MIXTURE_COUNT; draw++) {
    const fit = await component.estimate(trained, component.drawMixture(undefined, 100, draw));
    const [atTruth, atFit] = [MIXTURE_FRACTIONS, fit.fractions].map((point) => fit.objective!.evaluate(point, 0).value);
    meanRise += (atTruth - atFit) / WILKS_MIXTURE_COUNT;
  }
  const dof = MIXTURE_FRACTIONS.length - 1;
  assert(
    meanRise < dof * MAX_WILKS_RATIO && dof < meanRise * MAX_WILKS_RATIO,
    `Over ${WILKS_MIXTURE_COUNT} mixtures its objective rises by ${meanRise.toFixed(2)} from the fit to the truth, where −2 ln L rises by ${dof}.`,
  );
  return undefined;
}
