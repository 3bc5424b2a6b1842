import { test } from "node:test";
import { registry } from "@mixfit/cli";
import { checksFor } from "@mixfit/core/testing";
import plugin from "./index.js";

for (const { title, run } of checksFor(plugin, { registry })) void test(title, run);
