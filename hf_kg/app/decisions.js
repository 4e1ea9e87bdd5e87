// Gradio runs this script for each result panel, with `element` and `trigger` in scope.

const PENDING_TIMEOUT_MS = 4000;

element.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-action]");
  if (!button) return;
  const checkboxes = [...(button.closest(".proposal")?.querySelectorAll("input") ?? [])];
  const [first = "", ...others] = checkboxes.filter((checkbox) => checkbox.checked).map((checkbox) => checkbox.value);
  trigger("submit", { ...button.dataset, ...(checkboxes.length > 0 && { first, second: others.join(" ") }) });
  // A double click must record a single decision. The response re-renders the row; the timeout covers a failed request.
  button.disabled = true;
  setTimeout(() => (button.disabled = false), PENDING_TIMEOUT_MS);
});

let viewState;

window.addEventListener("message", ({ source, data }) => {
  if (!source || source !== element.querySelector("iframe")?.contentWindow) return;
  viewState = data.viewState;
  trigger("submit", data.decision);
});

function restoreViewState({ target }) {
  if (viewState) target.contentWindow.postMessage(viewState, "*");
  viewState = null;
}

element.addEventListener("load", restoreViewState, { capture: true });
