// What stands in a value's place when there is none.

import { h, setText } from "./dom.js";
import { NO_VALUE } from "./wording.js";

export function createNoValue() {
  const [heading, advice] = [h("strong"), h("span")];
  const element = h("p", { class: "no-value", role: "status" }, heading, advice);

  function show(state) {
    const [reason, remedy] = NO_VALUE[state] ?? ["", ""];
    element.hidden = state === "ok";
    setText(heading, reason);
    setText(advice, remedy);
  }

  return { element, show };
}
