import { defineEstimator, definePlugin, z, type Estimator, type Plugin } from "@mixfit/core";

const uniformEstimator: Estimator<object, null> = {
  train: () => null,
  estimate: (_model, _mixture, _options, { classes }) => ({ fractions: classes.map(() => 1 / classes.length) }),
};

const idle = defineEstimator({
  name: "idle",
  description: "Does no work, so that a study's own cost shows.",
  options: z.object({}),
  load: () => uniformEstimator,
});

const plugin: Plugin = definePlugin({ name: "idle", estimators: [idle] });

export default plugin;
