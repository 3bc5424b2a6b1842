import { registry } from "@mixfit/cli";
import { checksFor } from "@mixfit/core/testing";
import { test } from "node:test";
import plugin from "./gaussian.ts";

for (const { title, run } of checksFor(plugin, { registry })) void test(title, run);
