import { sum } from "@mixfit/core";

export const computeMean = (values) => sum(values) / values.length;
