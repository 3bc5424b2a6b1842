// CPU time of each fitter on one mixture, with its preparation and its result, and with no projector.
// usage: node --conditions=@mixfit/source bench/fitters.ts [FITTER,...] [CLASSES] [TRAINING EVENTS OF A CLASS] [EVENTS] [DISTANCE]
import { drawToy, estimate } from "../packages/fitters/test/posterior-toys.ts";
import { createCornerClasses } from "../packages/fitters/test/toys.ts";

const [names = "score,em,hellinger,bayesian", ...sizes] = process.argv.slice(2);
const [classCount = 3, classSize = 33_333, events = 100_000, distance = 2] = sizes.map(Number);
const scenario = createCornerClasses(classCount, distance);
const { training, mixture } = drawToy({ scenario, sizes: [classSize], events }, 1);
for (const name of names.split(",")) {
  // The least of the repeats that fit in a second, which leaves out compilation where a fit is short.
  const times = [];
  for (let total = 0; total < 1000; total += times.at(-1)!) {
    const start = process.threadCpuUsage();
    const result = await estimate(name, {}, training, mixture);
    if (!result.fractions) throw new Error(`The fitter ${name} failed: ${JSON.stringify(result)}`);
    times.push(process.threadCpuUsage(start).user / 1000);
  }
  console.log(`${name}: ${Math.min(...times).toFixed(0)} ms`);
}
