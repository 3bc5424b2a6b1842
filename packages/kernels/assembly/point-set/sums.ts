import { computeExp, multiplyAdd, sumLanes } from "../simd";

// Kernels are clamped to these, since numbers near underflow are very slow.
const MIN_EXPONENT = memory.data<f32>([-27]);
const MIN_KERNEL = memory.data<f32>([1e-12]);
const BYTE_MASK = memory.data<u32>([255]);
const BLOCK_BYTES: usize = 2048;

function squareKernel(kernel: v128): v128 {
  const clamped = i32x4.max_s(kernel, v128.load32_splat(MIN_KERNEL));
  return f32x4.mul(clamped, clamped);
}

function addLanes(sum: usize, lanes: v128): void {
  store<f64>(sum, load<f64>(sum) + <f64>sumLanes(lanes));
}

/**
 * Sums `weight * exp(-2^j * rate * (distance - nearest))` for j from 0 to 5. Each kernel is the previous one squared.
 */
export function sumKernels(
  distances: usize,
  weights: usize,
  byteLength: usize,
  nearest: f32,
  rate: f32,
  sums: usize,
  kernels: usize,
): void {
  memory.fill(sums, 0, 48);
  const origin = f32x4.splat(nearest);
  const slope = f32x4.splat(-rate);
  for (let start: usize = 0; start < byteLength; start += BLOCK_BYTES) {
    const length = min(BLOCK_BYTES, byteLength - start);
    // Two short loops keep their numbers in registers, where one long one does not.
    for (let offset: usize = 0; offset < length; offset += 16) {
      const exponent = f32x4.mul(f32x4.sub(v128.load(distances + start + offset), origin), slope);
      v128.store(kernels + offset, computeExp(f32x4.relaxed_max(exponent, v128.load32_splat(MIN_EXPONENT))));
    }
    let sum0 = f32x4.splat(0);
    let sum1 = sum0;
    let sum2 = sum0;
    let sum3 = sum0;
    let sum4 = sum0;
    let sum5 = sum0;
    for (let offset: usize = 0; offset < length; offset += 16) {
      const weight = v128.load(weights + start + offset);
      let kernel = v128.load(kernels + offset);
      sum0 = multiplyAdd(kernel, weight, sum0);
      kernel = f32x4.mul(kernel, kernel);
      sum1 = multiplyAdd(kernel, weight, sum1);
      kernel = squareKernel(kernel);
      sum2 = multiplyAdd(kernel, weight, sum2);
      kernel = squareKernel(kernel);
      sum3 = multiplyAdd(kernel, weight, sum3);
      kernel = squareKernel(kernel);
      sum4 = multiplyAdd(kernel, weight, sum4);
      sum5 = multiplyAdd(squareKernel(kernel), weight, sum5);
    }
    addLanes(sums, sum0);
    addLanes(sums + 8, sum1);
    addLanes(sums + 16, sum2);
    addLanes(sums + 24, sum3);
    addLanes(sums + 32, sum4);
    addLanes(sums + 40, sum5);
  }
}

/**
 * Sums the kernels of the points in `indices` with each replica's multiplicities, and returns their sum without them.
 * It overwrites `indices`. A point's multiplicities are bytes, in blocks of 16 that are transposed four by four.
 */
export function sumResampledKernels(
  distances: usize,
  weights: usize,
  indices: usize,
  count: usize,
  nearest: f32,
  rate: f32,
  multiplicities: usize,
  replicaCount: usize,
  terms: usize,
  output: usize,
): f64 {
  const byteLength = count * 4;
  for (let offset: usize = 0; offset < byteLength; offset += 4) {
    store<f32>(terms + offset, (nearest - load<f32>(distances + <usize>load<u32>(indices + offset) * 4)) * rate);
  }
  for (let offset = terms; offset < terms + byteLength; offset += 16) v128.store(offset, computeExp(v128.load(offset)));
  let total: f64 = 0;
  for (let offset: usize = 0; offset < byteLength; offset += 4) {
    const point = <usize>load<u32>(indices + offset);
    const term = load<f32>(terms + offset) * load<f32>(weights + point * 4);
    store<f32>(terms + offset, term);
    store<u32>(indices + offset, <u32>(point * replicaCount));
    total += <f64>term;
  }
  const mask = v128.load32_splat(BYTE_MASK);
  for (let replica: usize = 0; replica < replicaCount; replica += 16, output += 64) {
    let first = f32x4.splat(0);
    let second = first;
    let third = first;
    let fourth = first;
    for (let offset: usize = 0; offset < byteLength; offset += 4) {
      const term = v128.load32_splat(terms + offset);
      const block = v128.load(multiplicities + replica + <usize>load<u32>(indices + offset));
      first = multiplyAdd(f32x4.convert_i32x4_s(v128.and(block, mask)), term, first);
      second = multiplyAdd(f32x4.convert_i32x4_s(v128.and(i32x4.shr_u(block, 8), mask)), term, second);
      third = multiplyAdd(f32x4.convert_i32x4_s(v128.and(i32x4.shr_u(block, 16), mask)), term, third);
      fourth = multiplyAdd(f32x4.convert_i32x4_s(i32x4.shr_u(block, 24)), term, fourth);
    }
    v128.store(output, first);
    v128.store(output, second, 16);
    v128.store(output, third, 32);
    v128.store(output, fourth, 48);
  }
  return total;
}
