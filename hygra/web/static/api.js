// The server's JSON API, and what the console last heard from it.
import { h, toast } from "./dom.js";

const ROLES = ["viewer", "operator", "engineer"];

/** `live` is null while the connection is lost. */
export const state = { plant: null, live: null, user: null };

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw Object.assign(new Error(body.detail ?? response.statusText), { status: response.status });
  return body;
}

export const query = (parameters) =>
  new URLSearchParams(Object.entries(parameters).flatMap(([key, value]) => [value ?? []].flat().map((each) => [key, each])));

export const get = (path, parameters = {}, timeoutMs = 60000) =>
  request(`${path}?${query(parameters)}`, { signal: AbortSignal.timeout(timeoutMs) });

export function post(path, body = {}) {
  const isFile = body instanceof File;
  const headers = { "X-Requested-With": "console", "Content-Type": isFile ? "application/octet-stream" : "application/json" };
  return request(path, { method: "POST", headers, body: isFile ? body : JSON.stringify(body) });
}

export async function act(verb, body) {
  const result = await post(`actions/${verb}`, body);
  dispatchEvent(new Event("acted"));
  return result;
}

export const may = (role) => ROLES.indexOf(state.user?.role) >= ROLES.indexOf(role);

/** A button that only `role` may press, and that reports its failure. */
export function button(text, role, action, kind = "") {
  const title = may(role) ? "" : `Needs the role ${role}`;
  async function onclick({ target }) {
    target.disabled = true;
    try {
      await action();
    } catch (error) {
      toast(error.message, true);
    }
    target.disabled = false;
  }
  return h(`button.${kind}`, { type: "button", disabled: !may(role), title, onclick }, text);
}
