// The side panel's reports: each reruns as a dashboard, for its own periods or for others.

import { call } from "./api.js";
import { byId, el, fill, problem } from "./dom.js";

/** `show` is given a title, the report's address and its request. */
export async function listReports(show) {
  try {
    const reports = await call("reports");
    byId("show-reports").hidden = !reports.length;
    fill(byId("reports"), reports.map((report) => entry(report, show)));
  } catch (error) {
    fill(byId("reports"), problem(error));
  }
}

function entry({ name, title, parameters }, show) {
  const fields = Object.entries(parameters).map(([key, value]) => [key, el("input", { value })]);
  const onsubmit = (event) => {
    event.preventDefault();
    const periods = Object.fromEntries(fields.map(([key, field]) => [key, field.value]));
    show(title, `reports/${encodeURIComponent(name)}`, { parameters: periods });
  };
  return el(
    "details.table.metric",
    { open: true },
    el("summary", {}, el("span.name", {}, title)),
    el(
      "form.about",
      { onsubmit },
      fields.map(([key, field]) => el("label", {}, key.replaceAll("_", " "), field)),
      el("button.primary", {}, "Open"),
    ),
  );
}
