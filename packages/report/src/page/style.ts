import { markup } from "../drawing/markup.ts";

export const STYLE = markup`
:root { color-scheme: only light; }
body { margin: 0; color: #1a1a1a; background: #fff; font: 16px/1.5 system-ui, Helvetica, Arial, sans-serif; }
main { max-width: 920px; margin: 0 auto; padding: 24px 16px 48px; overflow-wrap: anywhere; }
h1 { margin: 0; color: #555; font-size: 1rem; }
h2 { margin: 2.2rem 0 0.5rem; border-bottom: 1px solid #ccc; font-size: 1.25rem; }
h3 { margin: 1.4rem 0 0.3rem; font-size: 1rem; }
p, li, figcaption { max-width: 46rem; }
.answer { margin: 0.4rem 0; font-size: 1.45rem; line-height: 1.35; }
.warnings { margin: 1rem 0; padding: 0.6rem 1rem; border-left: 6px solid #d55e00; background: #fdf3ea; }
.warnings h2 { margin: 0; border: 0; font-size: 1rem; }
ul { margin: 0.3rem 0; padding-left: 1.2rem; }
.note { margin: 0.3rem 0; font-size: 0.85rem; }
small { color: #595959; }
details { border-bottom: 1px solid #e4e4e4; }
summary { padding: 0.2rem 0; cursor: pointer; }
figure { margin: 1.4rem 0; }
.narrow { display: inline-block; width: 440px; max-width: 100%; margin-block: 0.8rem; vertical-align: top; }
.narrow figcaption { margin-right: 1rem; }
figcaption { margin-top: 0.4rem; font-size: 0.85rem; }
.keys, .panels { display: flex; flex-wrap: wrap; align-items: flex-start; }
.panels { row-gap: 8px; }
.keys > svg, .panels > svg { max-width: 100%; height: auto; }
.wide { max-width: 100%; overflow-x: auto; animation: more linear; animation-timeline: scroll(self inline); }
@keyframes more { 0%, 99% { mask-image: linear-gradient(to left, transparent, #000 2.5rem); } }
table { border-collapse: collapse; border-block: 1.5px solid; font: 13px/1.5 Helvetica, Arial, sans-serif; font-variant-numeric: tabular-nums; }
.wide + .wide:has(table) { margin-top: 0.6rem; }
th, td { padding: 0.15rem 0.38rem; text-align: right; overflow-wrap: break-word; }
thead th { max-width: 160px; }
td { white-space: nowrap; }
thead { border-bottom: 1px solid; vertical-align: bottom; }
th:first-child { position: sticky; left: 0; min-width: 5.5rem; max-width: min(40vw, 320px); background: inherit; text-align: left; overflow-wrap: break-word; }
tr { background: #fff; }
tbody tr:nth-child(even) { background: #f4f4f4; }
tbody th { font-weight: normal; }
pre { padding: 0.6rem; background: #f4f4f4; font-size: 0.8rem; white-space: pre-wrap; }
@media (max-width: 480px) { .answer { font-size: 1.2rem; } }
@page { margin: 16mm; }
@media print {
  main { padding: 0; zoom: 0.72; }
  h2, h3, .keys { break-after: avoid; }
  figure, tr, svg, .warnings { break-inside: avoid; }
  .wide { overflow: visible; }
  figcaption { break-before: avoid; }
  .wide > svg { max-width: 100%; height: auto; }
  td { white-space: normal; }
}
`;
