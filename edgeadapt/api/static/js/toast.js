// A passing line at the foot of the screen.

const SHOWN_MS = 6000;
const element = document.getElementById("toast");
let timer;

export function toast(text, tone = "") {
  element.textContent = text;
  element.className = tone;
  clearTimeout(timer);
  timer = setTimeout(() => element.replaceChildren(), SHOWN_MS);
}

/** Shows the text that `action` resolves to, if any, or else why it failed. */
export async function reporting(action) {
  try {
    const text = await action();
    if (text) toast(text);
  } catch (error) {
    toast(error.message, "bad");
  }
}
