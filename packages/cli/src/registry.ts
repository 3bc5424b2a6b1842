import { Registry } from "@mixfit/core";
import bootstrapBayes from "@mixfit/estimator-bootstrap-bayes";
import nnProjection from "@mixfit/estimator-nn-projection";
import fitters from "@mixfit/fitters";
import sources from "@mixfit/sources";
import study from "@mixfit/study/plugin";

/** Every built-in plugin. */
export const registry: Registry = new Registry([nnProjection, bootstrapBayes, fitters, sources, study]);
