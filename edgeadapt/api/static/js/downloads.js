// Links to reports and exports.

import { address } from "./api.js";
import { h } from "./dom.js";

/** `scope` holds a wearer or a wearing; with neither, the report covers everything. */
export function reportLinks(scope) {
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const report = (format) => address("v1/report", { ...scope, format, timezone });
  return [
    h("a", { class: "button primary", href: report("html"), target: "_blank" }, "Open report"),
    downloadLink("Report as CSV", report("csv")),
  ];
}

export function downloadLink(label, href) {
  return h("a", { class: "button", href, download: true }, label);
}
