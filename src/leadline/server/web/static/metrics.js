// The side panel's metrics: search them, read a definition, and compute one with no model.

import { byId, el } from "./dom.js";
import { SearchedList } from "./lists.js";

const GRAINS = ["month", "day", "week", "quarter", "year"];

/** List the metrics that match the search box. `compute` is given a title and a request. */
export async function listMetrics(compute) {
  const metrics = new SearchedList({
    path: "metrics",
    search: byId("metric-search"),
    list: byId("metrics"),
    size: 50,
    entry: (metric) => entry(metric, compute),
    empty: () => "No metric matches.",
  });
  if ((await metrics.load()).length) byId("show-metrics").hidden = false;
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
    const title = [metric.label, asked.by && `by ${by.selectedOptions[0].text}`, asked.where && `where ${asked.where}`];
    compute(title.filter(Boolean).join(" "), asked);
  };
  return el(
    "details.table.metric",
    {},
    el("summary", {}, el("span.name", {}, metric.label), el("small", {}, metric.description)),
    el(
      "form.about",
      { onsubmit },
      el("code", {}, `${metric.name} = ${metric.formula}`),
      el("label", {}, "Group by", by),
      el("label", {}, "Where", where),
      el("button.primary", {}, "Compute"),
    ),
  );
}
