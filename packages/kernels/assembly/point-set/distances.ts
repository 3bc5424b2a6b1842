import { multiplyAdd } from "../simd";

// Points lie in blocks of 16: all their first coordinates, then all their second ones, and so on.
// `byteLength` is the length of an array with one float for each point.

/** Writes each point's squared Euclidean distance from `query`. */
export function computeDistances(
  points: usize,
  dimension: usize,
  query: usize,
  output: usize,
  byteLength: usize,
): void {
  for (let offset: usize = 0; offset < byteLength; offset += 64) {
    let first = f32x4.splat(0);
    let second = first;
    let third = first;
    let fourth = first;
    for (let axis: usize = 0; axis < dimension; axis++, points += 64) {
      const centre = v128.load32_splat(query + axis * 4);
      let difference = f32x4.sub(v128.load(points), centre);
      first = multiplyAdd(difference, difference, first);
      difference = f32x4.sub(v128.load(points, 16), centre);
      second = multiplyAdd(difference, difference, second);
      difference = f32x4.sub(v128.load(points, 32), centre);
      third = multiplyAdd(difference, difference, third);
      difference = f32x4.sub(v128.load(points, 48), centre);
      fourth = multiplyAdd(difference, difference, fourth);
    }
    v128.store(output + offset, first);
    v128.store(output + offset, second, 16);
    v128.store(output + offset, third, 32);
    v128.store(output + offset, fourth, 48);
  }
}

/** Adds the square of `direction · point - origin` to each squared distance. */
export function addSquaredProjections(
  points: usize,
  dimension: usize,
  direction: usize,
  origin: f32,
  output: usize,
  byteLength: usize,
): void {
  for (let offset: usize = 0; offset < byteLength; offset += 64) {
    let first = f32x4.splat(-origin);
    let second = first;
    let third = first;
    let fourth = first;
    for (let axis: usize = 0; axis < dimension; axis++, points += 64) {
      const component = v128.load32_splat(direction + axis * 4);
      first = multiplyAdd(v128.load(points), component, first);
      second = multiplyAdd(v128.load(points, 16), component, second);
      third = multiplyAdd(v128.load(points, 32), component, third);
      fourth = multiplyAdd(v128.load(points, 48), component, fourth);
    }
    v128.store(output + offset, multiplyAdd(first, first, v128.load(output + offset)));
    v128.store(output + offset, multiplyAdd(second, second, v128.load(output + offset, 16)), 16);
    v128.store(output + offset, multiplyAdd(third, third, v128.load(output + offset, 32)), 32);
    v128.store(output + offset, multiplyAdd(fourth, fourth, v128.load(output + offset, 48)), 48);
  }
}

/** The minimum of non-negative floats. They sort as integers do, and the integer minimum is faster. */
export function findMin(values: usize, byteLength: usize): f32 {
  let minimum = v128.load(values);
  for (let offset = values; offset < values + byteLength; offset += 64) {
    const lowMask = i32x4.min_s(v128.load(offset), v128.load(offset, 16));
    minimum = i32x4.min_s(minimum, i32x4.min_s(lowMask, i32x4.min_s(v128.load(offset, 32), v128.load(offset, 48))));
  }
  minimum = i32x4.min_s(minimum, v128.shuffle<f32>(minimum, minimum, 2, 3, 2, 3));
  return min(f32x4.extract_lane(minimum, 0), f32x4.extract_lane(minimum, 1));
}

/** The value at `rank`, from 1, by insertion into the buffer `sorted` of `rank` floats. */
export function findKthSmallest(values: usize, byteLength: usize, rank: usize, sorted: usize): f32 {
  const last = sorted + (rank - 1) * 4;
  for (let offset = sorted; offset <= last; offset += 4) store<f32>(offset, f32.MAX_VALUE);
  for (let offset = values; offset < values + byteLength; offset += 16) {
    for (let mask = i32x4.bitmask(f32x4.lt(v128.load(offset), v128.load32_splat(last))); mask; mask &= mask - 1) {
      const value = load<f32>(offset + <usize>ctz(mask) * 4);
      if (value >= load<f32>(last)) continue;
      let slot = last;
      for (; slot > sorted && load<f32>(slot - 4) > value; slot -= 4) store<f32>(slot, load<f32>(slot - 4));
      store<f32>(slot, value);
    }
  }
  return load<f32>(last);
}

/** Writes the indices of the values up to `limit`, and returns their number. */
export function findWithin(values: usize, byteLength: usize, limit: f32, indices: usize): usize {
  const bound = f32x4.splat(limit);
  let next = indices;
  for (let offset = values; offset < values + byteLength; offset += 64) {
    const lowMask = i16x8.narrow_i32x4_s(f32x4.le(v128.load(offset), bound), f32x4.le(v128.load(offset, 16), bound));
    const highMask = i16x8.narrow_i32x4_s(
      f32x4.le(v128.load(offset, 32), bound),
      f32x4.le(v128.load(offset, 48), bound),
    );
    for (let mask = i8x16.bitmask(i8x16.narrow_i16x8_s(lowMask, highMask)); mask; mask &= mask - 1, next += 4) {
      store<u32>(next, <u32>((offset - values) >> 2) + ctz(mask));
    }
  }
  return (next - indices) >> 2;
}
