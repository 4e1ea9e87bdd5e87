// Appended to the graph viewer's module, whose top-level names it uses. It adds Accept and Reject buttons to the
// selected edge, which post the decision and the view state to the app, outside the sandboxed iframe. The app then
// loads a new page and posts the view state back.

const ENTITY_KEYS = ["focus", "pathStart", "pathEnd"];

function postDecision(edge, action) {
  const entityIds = Object.fromEntries(ENTITY_KEYS.map((key) => [key, view[key]?.id]));
  const viewState = { ...view, ...entityIds, isChinese: strings === CHINESE, scrollTop: $("#list").scrollTop };
  parent.postMessage({ decision: { action, first: edge.id, second: "" }, viewState }, "*");
}

new MutationObserver(() => {
  if (!selectedEdge || $("#review-buttons")) return;
  const labels = strings === CHINESE ? { accept: "接受", reject: "拒绝" } : { accept: "Accept", reject: "Reject" };
  if (selectedEdge.status === "accepted") delete labels.accept;
  const style = "flex: 1; font-weight: 600";
  const buttons = Object.entries(labels).map(([action, label]) =>
    createElement("button", { style, onclick: () => postDecision(selectedEdge, action) }, label),
  );
  $("#detail h2").after(createElement("p", { id: "review-buttons", style: "display: flex; gap: 8px" }, ...buttons));
}).observe($("#detail"), { childList: true });

// The viewer's default hints name shell commands, which a user of the app cannot run.
Object.assign(ENGLISH, {
  exportHint: "Export as one web page to get everything.",
  buildHint: "Add documents above.",
  mentionsHint: () => "The Questions tab reads the whole graph.",
  pathsHint: "The Questions tab reads the whole graph.",
});
Object.assign(CHINESE, {
  exportHint: "导出为网页（HTML）可得到全图。",
  buildHint: "请在上方添加文档。",
  mentionsHint: () => "“提问”标签页可查询全图。",
  pathsHint: "“提问”标签页可查询全图。",
});
localizePage();

window.addEventListener("message", ({ source, data: { isChinese, scrollTop, ...savedView } }) => {
  if (source !== parent) return;
  Object.assign(view, savedView);
  for (const key of ENTITY_KEYS) view[key] = graph.entities.find(({ id }) => id === savedView[key]) ?? null;
  if (!graph.relations.includes(view.relation)) view.relation = null;
  $("#search").value = view.query;
  $("#relation").selectedIndex = graph.relations.indexOf(view.relation) + 1;
  $("#score").value = $("#score-value").value = view.minScore.toFixed(2);
  $("#suggested").checked = view.showSuggestions;
  for (const [index, type] of [...graph.typeCounts.keys()].entries()) {
    $("#types").children[index].ariaPressed = String(!view.hiddenTypes.has(type));
  }
  strings = isChinese ? CHINESE : ENGLISH;
  localizePage();
  $("#list").scrollTop = scrollTop;
});
