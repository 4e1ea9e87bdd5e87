// The view state, and the controls that update it.

const MAX_DRAWN_EDGES = 1600;
const DEBOUNCE_MS = 120;
const $ = (selector) => document.querySelector(selector);

const graph = parseGraph($("#data").textContent);
$("#data").remove();
const knownEdgeCount = graph.edges.filter((edge) => !edge.isSuggested).length;
const viewport = new Viewport($("canvas"), (item) =>
  item?.entity ? actions.focusEntity(item.entity) : actions.selectEdge(item?.edge ?? null),
);
const view = {
  query: "",
  hiddenTypes: new Set(),
  relation: null,
  minScore: 0,
  showSuggestions: true,
  focus: null,
  twoHops: false,
  pathStart: null,
  pathEnd: null,
};
let subgraph, drawLimit, drawnEdges, debounceTimer;
let selectedEdge = null;

const actions = {
  focusEntity(entity) {
    $("#search").value = "";
    const isPathEnd = entity && view.pathStart && !view.pathEnd && entity !== view.pathStart;
    updateView({ query: "", ...(isPathEnd ? { pathEnd: entity } : { focus: entity, pathStart: null, pathEnd: null }) });
    $("#detail .close")?.focus({ preventScroll: true });
  },
  /** The next call of `focusEntity` sets the other end of the path. */
  startPath(entity) {
    $("#search").value = "";
    updateView({ query: "", focus: null, pathStart: entity, pathEnd: null });
    $("#search").focus();
  },
  closePath() {
    actions.focusEntity(view.pathStart);
  },
  setTwoHops(twoHops) {
    updateView({ twoHops });
    $("#detail input").focus();
  },
  selectEdge(edge) {
    selectedEdge = edge;
    const highlightedEdges = edge ? [edge, ...findSupportingEdges(edge).filter(Boolean)] : [];
    if (!highlightedEdges.every((highlightedEdge) => drawnEdges.includes(highlightedEdge))) drawEdges(highlightedEdges);
    viewport.selectEdges(highlightedEdges);
    showDetail();
  },
};

function updateView(changes) {
  Object.assign(view, changes);
  subgraph = selectSubgraph(graph, view);
  selectedEdge = null;
  // The limit estimates how many edge labels fit in the viewport. A subgraph that slightly exceeds it is drawn in full.
  drawLimit = Math.max(15, Math.round((viewport.size.width * viewport.size.height) / 105000) * 10);
  if (subgraph.edges.length <= Math.max(1.5 * drawLimit, 40)) drawLimit = subgraph.edges.length;
  $("#list").replaceChildren(...renderResultLists(subgraph, getDisplayedEntity(), actions));
  $("#list").scrollTop = 0;
  $("#empty-message").textContent = getEmptyMessage();
  $("#empty-message").hidden = Boolean(subgraph.edges.length || getDisplayedEntity());
  drawEdges();
  showDetail();
}

function getEmptyMessage() {
  if (subgraph.paths) return strings.pathNotFound(graph.maxHops);
  return graph.edges.length ? strings.noMatch : strings.empty + strings.buildHint;
}

function updateViewDebounced(changes) {
  Object.assign(view, changes);
  clearTimeout(debounceTimer);
  debounceTimer = setTimeout(updateView, DEBOUNCE_MS);
}

/** Return `view.focus`, or else the best match of a search that matches entities but no edge. */
function getDisplayedEntity() {
  return view.focus ?? (subgraph.edges.length || view.pathStart ? null : (subgraph.entities[0] ?? null));
}

function drawEdges(extraEdges = []) {
  const edgeCount = subgraph.edges.length;
  drawnEdges = [...new Set([...subgraph.edges.slice(0, drawLimit), ...extraEdges])];
  viewport.showEdges(drawnEdges, getDisplayedEntity());
  viewport.selectEdges([]);
  $("#draw-status span").textContent = strings.drawStatus(Math.min(drawLimit, edgeCount), edgeCount);
  $("#draw-status").hidden = drawLimit >= edgeCount;
  $("#draw-more").hidden = drawLimit >= MAX_DRAWN_EDGES;
}

function renderDetail() {
  if (selectedEdge) return renderEdgeDetail(selectedEdge, actions);
  if (view.pathStart) return renderPathDetail(view, subgraph.paths, actions);
  const entity = getDisplayedEntity();
  return entity ? renderEntityDetail(entity, view.twoHops, actions) : [createNote(strings.hint)];
}

function showDetail() {
  $("#detail").replaceChildren(...renderDetail());
  $("#detail").scrollTop = $("aside").scrollTop = 0;
  for (const row of document.querySelectorAll("#list .row")) row.ariaCurrent = String(row.edge === selectedEdge);
}

function localizePage() {
  document.documentElement.lang = strings.languageCode;
  document.title = strings.title;
  for (const node of document.querySelectorAll("[data-text]")) node.textContent = strings[node.dataset.text];
  for (const node of document.querySelectorAll("[data-label]")) node.ariaLabel = strings[node.dataset.label];
  $("#search").placeholder = $("#search").ariaLabel = strings.search;
  $("#relation").options[0].text = strings.allRelations;
  $("#counts").textContent = strings.counts(graph.counts);
  const entityCount = graph.entities.length;
  const truncationNote =
    (knownEdgeCount < graph.counts.edges && strings.edgesTruncated(knownEdgeCount, graph.counts.edges)) ||
    (entityCount < graph.counts.entities && strings.entitiesTruncated(entityCount, graph.counts.entities));
  $("#truncation-note").hidden = !truncationNote;
  $("#truncation-note").textContent = truncationNote ? truncationNote + strings.exportHint : "";
  updateView();
}

function createTypeButton([type, count]) {
  const toggleType = () => {
    if (!view.hiddenTypes.delete(type)) view.hiddenTypes.add(type);
    button.ariaPressed = String(!view.hiddenTypes.has(type));
    updateView();
  };
  const swatch = createSwatch(graph.typeColors.get(type));
  const button = createButton("", toggleType, swatch, `${type} `, createSmall(formatNumber(count)));
  return Object.assign(button, { ariaPressed: "true" });
}

$("#types").append(...[...graph.typeCounts].map(createTypeButton));
$("#relation").append(new Option(), ...graph.relations.map((name) => new Option(name)));
$("#filters").hidden = !graph.edges.length;
$("#score-filter").hidden = !graph.edges.some((edge) => !edge.isSuggested && (edge.score ?? 1) < 1);
$("#suggested-filter").hidden = !graph.edges.some((edge) => edge.isSuggested);

$("#search").oninput = ({ target }) => {
  updateViewDebounced({ query: target.value, focus: null, pathStart: view.pathEnd ? null : view.pathStart, pathEnd: null });
};
$("#relation").onchange = ({ target }) => updateView({ relation: graph.relations[target.selectedIndex - 1] ?? null });
$("#suggested").onchange = ({ target }) => updateView({ showSuggestions: target.checked });
$("#score").oninput = ({ target }) => {
  $("#score-value").value = target.valueAsNumber.toFixed(2);
  updateViewDebounced({ minScore: target.valueAsNumber });
};
$("#draw-more").onclick = () => {
  drawLimit = Math.min(2 * drawLimit, MAX_DRAWN_EDGES);
  drawEdges();
  actions.selectEdge(selectedEdge);
};
$("#zoom-in").onclick = () => viewport.zoomBy(1.4);
$("#zoom-out").onclick = () => viewport.zoomBy(1 / 1.4);
$("#zoom-fit").onclick = () => viewport.fitScene();
$("#language").onclick = () => {
  strings = strings === ENGLISH ? CHINESE : ENGLISH;
  localizePage();
};
document.onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing) return;
  if (step && event.target.matches("#search, #list .row")) {
    const focusableElements = [$("#search"), ...document.querySelectorAll("#list .row")];
    focusableElements[focusableElements.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  } else if (event.key === "Escape" && selectedEdge) actions.selectEdge(null);
  else if (event.key === "Escape" && view.pathStart) actions.closePath();
  else if (event.key === "Escape" && view.focus) actions.focusEntity(null);
};

localizePage();

// An iframe has no size until it is displayed, and the size determines the number of drawn edges.
const sizeObserver = new ResizeObserver(() => {
  if (!$("canvas").clientWidth) return;
  sizeObserver.disconnect();
  updateView();
});
if (!$("canvas").clientWidth) sizeObserver.observe($("canvas"));
