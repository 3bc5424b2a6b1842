// Any scikit-learn classifier as a projector. mixfit cross-fits it, so the fractions get the usual errors.
import { hash } from "node:crypto";
import { definePlugin, defineProjector, z } from "@mixfit/core";
import { PythonProcess } from "./python-process.ts";

/** `key` is the hash of `pickle`, by which the process caches it. */
type Model = { key: string; pickle: Uint8Array };

let python: PythonProcess | undefined;

/** Python takes a second to import scikit-learn, so one process serves every fold and mixture of this thread. */
const getPython = (): PythonProcess => (python = python && !python.hasEnded ? python : new PythonProcess());

const sklearn = defineProjector({
  name: "sklearn",
  description: "Any scikit-learn classifier",
  options: z.object({
    classifier: z
      .string()
      .regex(/^\w+(\.\w+)+$/, "Give the module and the class, as in sklearn.svm.SVC.")
      .default("sklearn.ensemble.HistGradientBoostingClassifier")
      .describe("The class, with its module"),
    parameters: z.record(z.string(), z.unknown()).default({}).describe("The arguments of its constructor"),
    standardise: z.boolean().default(true).describe("Whether features are scaled to mean 0 and variance 1"),
  }),
  load: () => ({
    async train({ classes, labels, weights, columns }, options, context): Promise<Model> {
      const seed = context.random("sklearn").integer(2 ** 31);
      const request = { ...options, action: "train", seed, classCount: classes.length };
      const { payload } = await getPython().sendRequest(request, [labels, weights ?? new Float64Array(), ...columns]);
      return { key: hash("sha256", payload), pickle: payload };
    },
    async project({ key, pickle }, { size, columns }): Promise<Float64Array> {
      if (size === 0) return new Float64Array();
      const request = { action: "project", key };
      const cached = await getPython().sendRequest(request, [new Uint8Array(), ...columns]);
      const { payload } = cached.needsModel ? await getPython().sendRequest(request, [pickle, ...columns]) : cached;
      return new Float64Array(payload.buffer);
    },
  }),
});

export default definePlugin({ name: "sklearn", projectors: [sklearn] });
