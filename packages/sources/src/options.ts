import { z } from "@mixfit/core";

const layoutOptions = z.object({
  header: z.boolean().optional().describe("Whether a row names the columns; detected by default"),
  skip: z.int().min(0).default(0).describe("Lines to skip at the top, where titles look like data"),
  decimal: z.enum([".", ","]).optional().describe("The decimal mark; detected by default"),
  emptyRows: z
    .enum(["skip", "keep"])
    .optional()
    .describe("Whether a row of empty cells is an event; detected by default"),
});

function isEncodingLabel(label: string): boolean {
  try {
    return new TextDecoder(label).encoding !== "";
  } catch {
    return false;
  }
}

export const encodingOptions = z.object({
  encoding: z
    .string()
    .refine(isEncodingLabel, 'Give a WHATWG encoding label, such as "windows-1252", "latin1" or "shift_jis"')
    .optional()
    .describe('The character encoding, such as "windows-1252"; UTF-8 by default, and a byte-order mark overrides it'),
});

export const textOptions = layoutOptions.extend({
  ...encodingOptions.shape,
  delimiter: z
    .string()
    .regex(/^(?:[\t !$%&*,/:;@\\^_|~]|\\t|tab|space)$/, 'Give one punctuation mark, "tab" or "space"')
    .optional()
    .describe('One punctuation mark, "tab", or "space" for aligned columns; detected by default'),
  comments: z.boolean().optional().describe('Whether lines that open with "#" are comments; they are by default'),
});

export const xlsxOptions = layoutOptions.extend({
  sheet: z.coerce.string().optional().describe("The sheet's name, where several hold numbers"),
});

export const rootOptions = z.object({
  tree: z.string().optional().describe("The tree or RNTuple, as name or directory/name, where there are several"),
  histograms: z
    .union([z.literal(true), z.array(z.string()).min(1)])
    .optional()
    .describe("Read these histograms, or all, with a row for each bin; the default where there is no tree"),
  flow: z.boolean().default(false).describe("Whether a histogram's underflow and overflow bins are rows too"),
});

export const datasetOptions = z.object({
  dataset: z
    .union([z.string(), z.array(z.string()).min(1)])
    .optional()
    .describe("The array or HDF5 group to read, or a list of arrays, where the file holds several tables"),
});

export type DatasetOptions = z.output<typeof datasetOptions>;
export type EncodingOptions = z.output<typeof encodingOptions>;
export type XlsxOptions = z.output<typeof xlsxOptions>;
export type RootOptions = z.output<typeof rootOptions>;
export type TextOptions = z.output<typeof textOptions>;
