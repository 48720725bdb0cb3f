// The side panel's metrics: search them, read a definition, and compute one with no model.

import { call } from "./api.js";
import { byId, el, fill, problem } from "./dom.js";

const GRAINS = ["month", "day", "week", "quarter", "year"];
let searches = 0;

/** List the metrics that match the search box. `compute` is given a title and a request. */
export async function listMetrics(compute) {
  const mine = ++searches;
  const search = byId("metric-search");
  search.oninput = () => listMetrics(compute);
  try {
    const metrics = await call(`metrics?q=${encodeURIComponent(search.value)}`);
    if (mine !== searches) return;
    if (metrics.length) byId("show-metrics").hidden = false;
    const entries = metrics.map((metric) => entry(metric, compute));
    fill(byId("metrics"), entries, !metrics.length && el("p.empty", {}, "No metric matches."));
  } catch (error) {
    fill(byId("metrics"), problem(error));
  }
}

function entry(metric, compute) {
  const groups = metric.dimensions.flatMap(({ name, kind }) =>
    kind === "time" ? GRAINS.map((grain) => `${name}__${grain}`) : name,
  );
  const options = groups.map((value) => el("option", { value }, value.replaceAll("__", " ")));
  const by = el("select", {}, el("option", { value: "" }, "nothing"), options);
  const where = el("input", { placeholder: "metric_time = 2025" });
  const onsubmit = (event) => {
    event.preventDefault();
    const asked = { metrics: metric.name, by: by.value, where: where.value };
    const title = [metric.label, asked.by && `by ${asked.by}`, asked.where && `where ${asked.where}`];
    compute(title.filter(Boolean).join(" "), asked);
  };
  return el(
    "details.table.metric",
    {},
    el("summary", {}, el("span.name", {}, metric.label), el("small", {}, metric.kind)),
    el(
      "form.about",
      { onsubmit },
      metric.description && el("p", {}, metric.description),
      el("code", {}, `${metric.name} = ${metric.formula}`),
      el("label", {}, "Group by", by),
      el("label", {}, "Where", where),
      el("button.primary", {}, "Compute"),
    ),
  );
}
