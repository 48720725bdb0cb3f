// The token travels in a header, never in a cookie, so no other site can act with it.

const TOKEN = "leadline-token";

export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

/** Read `#key=value`. Unlike in a query string, a plus sign stays one: a token may hold it. */
export function fromAddress(key) {
  const pairs = location.hash.slice(1).replaceAll("+", "%2B");
  return new URLSearchParams(pairs).get(key);
}

export const addressOf = (id) => `${location.origin}${location.pathname}${id ? `#answer=${id}` : ""}`;

/** Take the token from the address, and keep it out of the browser's history. */
export function adoptToken() {
  const token = fromAddress("token");
  if (token) {
    keepToken(token);
    history.replaceState(null, "", addressOf(fromAddress("answer")));
  }
}

export async function request(path, { json, ...options } = {}) {
  const headers = { ...options.headers, Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` };
  if (json) {
    headers["Content-Type"] = "application/json";
    Object.assign(options, { method: options.method ?? "POST", body: JSON.stringify(json) });
  }
  return fetched(`/api/${path}`, { ...options, headers });
}

/** Like `fetch`, but any failure is an error that says what to do. */
export async function fetched(url, options) {
  const response = await fetch(url, options).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorised"));
  const { detail } = await response.json().catch(() => ({}));
  const { status } = response;
  const error = new Error(detail ?? `The server failed with status ${status}; see its log.`);
  throw Object.assign(error, { status });
}

export const call = async (path, options) => (await request(path, options)).json();

/** Ask a question, passing on each step, and the progress of slow work, as they arrive. */
export async function ask(json, onStep, onProgress, signal) {
  const response = await request("ask/stream?progress=true", { json, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value, done } = await reader.read().catch(unreachable);
    if (done) unreachable();
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const { step, progress, answer, detail } of lines.map((line) => JSON.parse(line))) {
      if (answer) return answer;
      if (detail) throw new Error(detail);
      if (step) onStep(step);
      else onProgress(progress);
    }
  }
}

function unreachable() {
  throw new Error("The server cannot be reached. Check that it is still running.");
}
