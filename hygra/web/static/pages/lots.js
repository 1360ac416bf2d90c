import { act, button, get, query } from "../api.js";
import { ask, card, field, h, redraw, table, tag } from "../dom.js";
import { DASH, time } from "../format.js";

function review({ line, lot, end, sign_off: signed }) {
  const sign = () => ask(`Sign off lot ${lot} of ${line}?`, "Sign off", (given) => act("sign-off-lot", { line, lot, ...given }),
    h("p", {}, "This records, under your name, that you have reviewed its report."), field("Comment", h("input", { name: "comment", maxLength: 2000 })));
  if (!signed) return end ? button("Sign off", "engineer", sign) : DASH;
  const when = h("p", {}, h("small", {}, time(signed.time), " ", signed.details.comment));
  if (!signed.outdated) return [`✓ ${signed.user}`, when];
  return [h(".row", {}, tag("◆ Changed since", "low"), end && button("Sign off again", "engineer", sign)), h("p", {}, signed.user), when];
}

export function lots() {
  const list = h("");
  const search = h("input", { type: "search", placeholder: "Find a lot or product", ariaLabel: "Find a lot or product", maxLength: 200, oninput: refresh });
  async function refresh() {
    const text = search.value;
    const found = await get("lots", { text });
    if (text !== search.value) return;
    redraw(list, found, () => table(found, {
      Lot: ({ lot }) => h("strong", {}, lot), Line: ({ line }) => line, Product: ({ product }) => product || DASH,
      Start: ({ start }) => time(start), End: ({ end }) => (end ? time(end) : "Being made"),
      Report: ({ line, lot }) => h("a.button", { href: `api/lots/report?${query({ line, lot })}`, target: "_blank" }, "Open"),
      Review: review,
    }, "No lot found."));
  }
  return { element: card(null, h(".row.apart", {}, h("h1", {}, "Lots"), search), list), refresh };
}
