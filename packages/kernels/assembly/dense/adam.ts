import { multiplyAdd } from "../simd";

// The defaults of Kingma and Ba. `Trainer.takeStep` corrects the bias with the same β1 and β2.
const ONE_MINUS_BETA1 = memory.data<f32>([0.1]);
const ONE_MINUS_BETA2 = memory.data<f32>([0.001]);
const EPSILON = memory.data<f32>([1e-8]);
// These two keep an unused weight, and its moments, from decaying into slow denormal numbers.
const TINY_GRADIENT = memory.data<f32>([1e-14]);
const ROUNDER = memory.data<f32>([0.0625]);

/**
 * One step of Adam (Kingma and Ba, 2015) on `scale * gradient + penalty * parameter`. `state` holds four arrays of
 * `count` numbers, a multiple of 4: the gradient, the penalties, and the moving first and second moments.
 * `learningRate` includes the bias correction.
 */
export function applyAdamStep(parameters: usize, state: usize, count: usize, scale: f32, learningRate: f32): void {
  const byteLength = count * 4;
  const scales = f32x4.splat(scale);
  const negatedRates = f32x4.splat(-learningRate);
  for (let offset: usize = 0; offset < byteLength; offset += 16) {
    const address = state + offset;
    const value = v128.load(parameters + offset);
    const penaltyGradient = multiplyAdd(v128.load(address + byteLength), value, v128.load32_splat(TINY_GRADIENT));
    const gradient = multiplyAdd(v128.load(address), scales, penaltyGradient);
    let firstMoment = v128.load(address + 2 * byteLength);
    let secondMoment = v128.load(address + 3 * byteLength);
    firstMoment = multiplyAdd(f32x4.sub(gradient, firstMoment), v128.load32_splat(ONE_MINUS_BETA1), firstMoment);
    secondMoment = multiplyAdd(
      f32x4.sub(f32x4.mul(gradient, gradient), secondMoment),
      v128.load32_splat(ONE_MINUS_BETA2),
      secondMoment,
    );
    v128.store(address + 2 * byteLength, firstMoment);
    v128.store(address + 3 * byteLength, secondMoment);
    const step = f32x4.div(firstMoment, f32x4.add(f32x4.sqrt(secondMoment), v128.load32_splat(EPSILON)));
    const rounder = v128.load32_splat(ROUNDER);
    v128.store(parameters + offset, f32x4.sub(f32x4.add(multiplyAdd(step, negatedRates, value), rounder), rounder));
  }
}
