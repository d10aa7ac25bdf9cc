// Calls to the dashboard's server, which passes `/v1` on to the master, and what they show of the link to it.

// Not a cookie, which every other port of this host would be sent too.
const TOKEN = "token";
const TIMEOUT_MS = 30_000;

export class ApiError extends Error {
  constructor(status, code, detail) {
    super(detail);
    Object.assign(this, { status, code });
  }
}

/** The shell tells the user of these, so views need not. */
export class LinkDown extends Error {}

/** Its `state` is "live", "no-master", "no-server" or "signed-out", and it fires "change". */
export const link = Object.assign(new EventTarget(), { state: null, liveAt: null });

function report(state) {
  if (state === "live") link.liveAt = Date.now();
  if (state === link.state) return;
  link.state = state;
  link.dispatchEvent(new Event("change"));
}

function down(state, detail) {
  report(state);
  return new LinkDown(detail);
}

/** Trades a link's one-use key for a token. A spent key leaves the token that this browser has, which may still be good. */
export async function signIn(key) {
  const response = await fetch("/session", { method: "POST", ...json({ key }) });
  if (response.ok) localStorage.setItem(TOKEN, (await response.json()).token);
}

function json(body, headers) {
  return { body: JSON.stringify(body), headers: { "Content-Type": "application/json", ...headers } };
}

/** A query string, less the parameters that are null or empty. */
export function queryOf(params = {}) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value != null && value !== "")));
  return query && `?${query}`;
}

/** Resolves to a successful answer's text, or throws ApiError or LinkDown. */
async function call(path, params, { body, signal, timeout = TIMEOUT_MS } = {}) {
  const token = localStorage.getItem(TOKEN);
  if (!token) throw down("signed-out", "This browser is not signed in.");
  const headers = { Authorization: `Bearer ${token}` };
  let response, text;
  try {
    response = await fetch(path + queryOf(params), {
      ...(body ? { method: "POST", ...json(body, headers) } : { headers }),
      signal: AbortSignal.any([AbortSignal.timeout(timeout), signal].filter(Boolean)),
    });
    text = await response.text();
  } catch (error) {
    signal?.throwIfAborted();
    if (error.name === "TimeoutError") throw down("no-master", "The master does not answer.");
    if (response) throw down("no-master", "The master's answer broke off.");
    throw down("no-server", "The dashboard has stopped.");
  }
  if (response.ok) {
    if (path.startsWith("/v1/")) report("live");
    return text;
  }
  const { code, detail = response.statusText } = response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : {};
  if (response.status === 401) throw down("signed-out", detail);
  if (code === "unreachable") throw down("no-master", "The master is unreachable.");
  throw new ApiError(response.status, code, detail);
}

export async function get(path, params, options) {
  return JSON.parse(await call(path, params, options));
}

export async function post(path, body, options) {
  return JSON.parse(await call(path, {}, { ...options, body }));
}
