// The trail, as a short list of named steps that open to their details.

import { counted, el } from "./dom.js";

const NAMES = {
  find: "Search",
  sql: "Query",
  bql: "Query",
  escalate: "Explore",
  ground: "Check",
  mend: "Correct",
  formula: "Calculate",
  wikipedia: "Look up",
  check: "Test",
  checked: "Check",
};
const tablesIn = (run) => counted(new Set(run.map((each) => each.summary)).size, "table");
const RUNS = {
  sample: (run) => `Sampled the values of ${tablesIn(run)}`,
  profile: (run) => `Profiled ${tablesIn(run)}`,
  check: (run) => `Ran ${counted(run.length, "test")} against the data`,
};

const nameOf = (kind) => NAMES[kind] ?? kind[0].toUpperCase() + kind.slice(1);

const line = (step) => [el("span.kind", {}, nameOf(step.kind)), el("span.said", {}, step.summary)];

export const liveStep = (step) => el("li", {}, el("div.line", {}, line(step)));

/** A run of Leadline's own small queries is one step to a reader. */
export function shortened(steps) {
  const kept = [];
  for (const step of steps) {
    const { kind } = step;
    if (!RUNS[kind]) {
      kept.push(step);
      continue;
    }
    const earlier = kept.findLastIndex((each) => each.kind === kind || !each.run);
    const run = [...(kept[earlier]?.kind === kind ? kept.splice(earlier, 1)[0].run : []), step];
    kept.push({
      kind,
      summary: RUNS[kind](run),
      seconds: run.reduce((sum, each) => sum + (each.seconds ?? 0), 0),
      detail: { code: run.map((each) => each.detail?.sql).join(";\n\n") },
      run,
    });
  }
  return kept;
}

export function trailList(steps) {
  const items = steps.map((step) => {
    const heading = [...line(step), step.seconds > 0 && el("span.took", {}, duration(step.seconds))];
    const parts = details(step.detail);
    if (!parts.length) return el("li", {}, el("div.line", {}, heading));
    const summary = el("summary.line", {}, heading);
    return el("li", {}, el("details", {}, summary, el("div.detail", {}, parts)));
  });
  return el("ol.steps", {}, items);
}

function details({ messages, replies, released, code, error, tables, passages, arguments: given }) {
  const cells = released?.map(
    ({ what, cells, values }) => `${what}: ${values?.join(", ") ?? counted(cells, "cell")}`,
  );
  const blocks = [
    ["What the model saw", messages?.map((each) => `[${each.role}]\n${each.content}`).join("\n\n")],
    [messages ? "Stored values that it had not seen before" : "Cells released", cells && (cells.join("\n") || "None")],
    ...(replies ?? []).map((reply) => ["What it replied", reply]),
    ["Tables", tables?.join("\n")],
    ["Code", code ?? given?.sql ?? given?.code],
    ["Problem", error],
    ...(passages ?? []).map((each) => [each.citation, each.text]),
  ];
  return blocks
    .filter(([, text]) => text)
    .flatMap(([title, text]) => [el("h3", {}, title), el("pre", { tabIndex: 0 }, text)]);
}

const duration = (seconds) =>
  seconds < 1 ? `${Math.ceil(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
