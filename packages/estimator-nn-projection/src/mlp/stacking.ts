import type { Context } from "@mixfit/core";
import { computeLayerShapes } from "@mixfit/kernels";
import type { Member } from "../network/ensemble.ts";
import { fitCalibration, type Calibration, type ValidationSet } from "./calibration.ts";

/** The members that are kept, by index, and how to add their logits. */
export interface StackingModel extends Calibration {
  readonly members: readonly number[];
  /** Whether the pilot run leads by a significant gain or, without one, the stack significantly beats the linear model. */
  readonly shouldIncreaseCapacity: () => Promise<boolean>;
  readonly hasLowSignal: boolean;
}

// Set by judgement, on the tables of docs/projectors.md. The accuracy checks of `npm run test:shared` repeat those.
/** A member is kept if it gains this many nats over all events, and this proportion of the squared error. */
const MIN_GAIN_NATS = 1;
const MIN_RELATIVE_GAIN = 0.003;
/** Training a wider network costs more than keeping a member, so it needs a larger gain. */
const MIN_CAPACITY_GAIN_NATS = 10;
const MIN_RELATIVE_CAPACITY_GAIN = 0.02;
const LOW_SIGNAL_PROPORTION = 0.1;
const LOW_SIGNAL_NATS = 2000;
/** Where held-out events show no signal, the posteriors still vary, and the fitter reports the uncertainty. */
const MIN_FACTOR = 0.05;

/**
 * The least gain in mean loss that counts. A fraction's variance is roughly proportional to loss / (ln classes − loss).
 */
function computeRequiredGain(
  { loss }: Calibration,
  validation: ValidationSet,
  nats: number,
  proportion: number,
): number {
  return Math.max(nats / validation.effectiveSize, proportion * loss * (1 - loss / Math.log(validation.classCount)));
}

/** A forest or a wide network fits mostly noise if the information is low both per event and in total. */
function hasLowSignal({ loss }: Calibration, { classCount, trainingSize }: ValidationSet): boolean {
  const information = Math.log(classCount) - loss;
  return information < LOW_SIGNAL_PROPORTION * Math.log(classCount) && information * trainingSize < LOW_SIGNAL_NATS;
}

/**
 * Stacking (Wolpert, Neural Netw. 5 (1992) 241) with backward elimination: calibrates all members together, then drops
 * those of negligible gain, the smallest first. A pilot run is kept only for a significant gain, since the fine
 * structure that its short training misses hardly shows in the loss.
 *
 * @param logits Each member's held-out logits for `validation`, row-major. The first member is the linear model.
 */
export async function selectEnsembleMembers(
  logits: readonly Float32Array[],
  validation: ValidationSet,
  isLastPilotRun: boolean,
  context: Context,
): Promise<StackingModel> {
  // The number of fits is unknown, so each reports half of the progress that remains.
  let fitCount = 0;
  const createFitContext = (): Context => context.span(1 - 0.5 ** fitCount, 1 - 0.5 ** ++fitCount);
  const fullFit = await fitCalibration(logits, validation, createFitContext());
  const last = logits.length - 1;
  const isSignificant = (gain: number): boolean =>
    gain > computeRequiredGain(fullFit, validation, MIN_CAPACITY_GAIN_NATS, MIN_RELATIVE_CAPACITY_GAIN);
  async function shouldIncreaseCapacity(): Promise<boolean> {
    if (isLastPilotRun)
      return isSignificant(fullFit.gains[last]) && fullFit.factors[last] === Math.max(...fullFit.factors);
    return isSignificant((await fitCalibration([logits[0]], validation, createFitContext())).loss - fullFit.loss);
  }

  let members = logits.map((_, index) => index);
  let fit = fullFit;
  async function dropMember(position: number): Promise<void> {
    members = members.toSpliced(position, 1);
    // The others take over its factor, which leaves them near their optimum.
    const factors = fit.factors.toSpliced(position, 1).map((factor) => factor + fit.factors[position] / members.length);
    const kept = members.map((index) => logits[index]);
    fit = await fitCalibration(kept, validation, createFitContext(), [...factors, ...fit.biases]);
  }
  if (isLastPilotRun && !isSignificant(fullFit.gains[last])) await dropMember(last);
  while (members.length > 1) {
    const minGain = Math.min(...fit.gains);
    if (!(minGain < computeRequiredGain(fit, validation, MIN_GAIN_NATS, MIN_RELATIVE_GAIN))) break;
    await dropMember(fit.gains.indexOf(minGain));
  }
  const factors = members.length > 1 ? fit.factors : [Math.max(MIN_FACTOR, fit.factors[0])];
  return { ...fit, factors, members, shouldIncreaseCapacity, hasLowSignal: hasLowSignal(fit, validation) };
}

/** The kept members, with the calibration written into them. */
export function applyStackingModel({ members, factors, biases }: StackingModel, trained: readonly Member[]): Member[] {
  return members.map((kept, position) => {
    const member = trained[kept];
    if ("roots" in member) return { ...member, factor: factors[position], ...(position === 0 && { biases }) };
    const { sizes, parameters } = member;
    const { inputCount, start } = computeLayerShapes(sizes)[sizes.length - 2];
    const scaled = parameters.map((value, index) => (index < start ? value : value * factors[position]));
    if (position === 0)
      for (const [k, bias] of biases.entries()) scaled[start + k * (inputCount + 1) + inputCount] += bias;
    return { sizes, parameters: scaled };
  });
}
