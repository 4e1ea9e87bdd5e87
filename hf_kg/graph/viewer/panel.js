// The side panel. User text is inserted only as text nodes, never as HTML.

const PAGE_SIZE = 100;
const ROLES = ["head", "tail"];

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

const createButton = (className, onclick, ...children) =>
  createElement("button", { type: "button", className, onclick }, ...children);
const createSwatch = (color) => createElement("span", { className: "swatch", style: `background: ${color}` });
const createNote = (...children) => createElement("p", { className: "muted" }, ...children);
const createSmall = (text) => createElement("small", {}, text);
const formatPercent = (fraction) => (fraction < 0.005 ? "<1%" : `${Math.round(fraction * 100)}%`);

const formatPredicate = ({ relation, qualifiers = [] }) =>
  qualifiers.length ? `${relation} (${qualifiers.join(", ")})` : relation;
const renderRelation = (edge) => createElement("span", { className: "relation" }, ` ${formatPredicate(edge)}\u00a0→ `);
const groupArguments = (event) => Map.groupBy(listArgumentEdges(event), formatPredicate);
const renderTriple = (edge) => createElement("span", {}, edge.head.name, renderRelation(edge), edge.tail.name);

/** Return a heading and a list that grows by `PAGE_SIZE` rows, so that the cost is independent of `items.length`. */
function renderPagedList(title, items, renderRow, { className = "", initialCount = PAGE_SIZE } = {}) {
  if (!items.length) return [];
  const list = createElement("ul");
  const appendRows = (rowCount) => {
    const pageItems = items.slice(list.children.length, list.children.length + rowCount);
    const rows = pageItems.map((item) => createElement("li", {}, renderRow(item)));
    list.append(...rows);
    moreButton.hidden = list.children.length === items.length;
    return rows;
  };
  const moreButton = createButton("", () => appendRows(PAGE_SIZE)[0].firstChild.focus(), strings.showMore);
  appendRows(initialCount);
  const heading = title && createElement("h3", { className }, `${title} · ${formatNumber(items.length)}`);
  return [heading, list, moreButton].filter(Boolean);
}

function renderEdgeRow(edge, actions) {
  const score = edge.status === "predicted" ? edge.score?.toFixed(2) : "";
  const [className, value] = edge.isSuggested ? ["row suggested", formatPercent(edge.probability)] : ["row", score];
  const row = createButton(className, () => actions.selectEdge(edge), renderTriple(edge), createSmall(value));
  return Object.assign(row, { edge });
}

function renderEntityRow(entity, actions) {
  // Many events have the same trigger, so their arguments identify them.
  const roles = entity.event ? [...groupArguments(entity).values()] : [];
  const summary = roles.length > 0 && createSmall(joinFields(roles.slice(0, 4).map(([edge]) => edge.tail.name)));
  const label = createElement("span", {}, createSwatch(entity.color), entity.name, " ", summary);
  return createButton("row", () => actions.focusEntity(entity), label, createSmall(entity.type));
}

/** Return the lists for `subgraph`, then the mentions of `displayedEntity`, if there is one. */
function renderResultLists({ entities, edges, paths }, displayedEntity, actions) {
  const renderRow = (edge) => renderEdgeRow(edge, actions);
  if (paths) return paths.flatMap((path, index) => renderPath(path, index, renderRow));
  const renderEntity = (entity) => renderEntityRow(entity, actions);
  const suggestions = edges.filter((edge) => edge.isSuggested).sort((a, b) => b.probability - a.probability);
  const knownEdges = edges.filter((edge) => !edge.isSuggested);
  const events = new Set(displayedEntity ? [] : knownEdges.map((edge) => edge.head).filter((head) => head.event));
  const isCardSufficient = displayedEntity?.event && knownEdges.every((edge) => edge.head === displayedEntity);
  const listedEdges = isCardSufficient ? [] : knownEdges;
  return [
    ...renderPagedList(strings.entities, entities, renderEntity, { initialCount: 5 }),
    ...renderPagedList(strings.events, [...events.difference(new Set(entities))], renderEntity, { initialCount: 3 }),
    ...renderPagedList(strings.suggestions, suggestions, renderRow, { className: "suggested", initialCount: 3 }),
    ...renderPagedList(strings.edges, listedEdges, renderRow, { initialCount: displayedEntity ? 6 : PAGE_SIZE }),
    ...(displayedEntity ? renderMentions(displayedEntity) : []),
  ];
}

function renderMentions(entity) {
  const [heading, ...list] = renderPagedList(strings.mentions, listMentionQuotes(entity), renderQuote, {
    initialCount: 10,
  });
  const note = !graph.hasAllMentions && createNote(strings.mentionsTruncated + strings.mentionsHint(entity.id));
  return [heading, note, ...list].filter(Boolean);
}

function renderPath(path, index, renderRow) {
  const rows = path.map((edge) => createElement("li", {}, renderRow(edge)));
  return [createElement("h3", {}, strings.pathTitle(index + 1, path.length)), createElement("ul", {}, ...rows)];
}

/** Return the summary of `paths`, or the prompt to select `pathEnd`. */
function renderPathDetail({ pathStart, pathEnd }, paths, actions) {
  const summary = !paths ? strings.pathPrompt : paths.length ? strings.pathHint : strings.pathNotFound(graph.maxHops);
  return [
    createButton("close", () => actions.closePath(), strings.close),
    createElement("h2", {}, strings.pathHeading(pathStart.name, pathEnd?.name ?? "…")),
    createNote(summary),
    paths && knownEdgeCount < graph.counts.edges && createNote(strings.pathsTruncated + strings.pathsHint),
  ].filter(Boolean);
}

/** Return a row for each role of `event`. A click on an argument opens its edge. */
function renderEventCard(event, actions) {
  const renderArgument = (edge) => createButton("argument", () => actions.selectEdge(edge), edge.tail.name);
  const rows = [...groupArguments(event)].flatMap(([role, edges]) => [
    createElement("dt", {}, role),
    createElement("dd", {}, ...edges.map(renderArgument)),
  ]);
  return rows.length > 0 && createElement("dl", { className: "card" }, ...rows);
}

function renderEntityDetail(entity, twoHops, actions) {
  const onchange = ({ target }) => actions.setTwoHops(target.checked);
  const checkbox = createElement("input", { type: "checkbox", checked: twoHops, onchange });
  const pathButton = createButton("", () => actions.startPath(entity), strings.findPath);
  const twoHopsLabel = createElement("label", {}, checkbox, " ", strings.twoHops);
  const aliasesLabel = createElement("span", { className: "muted" }, strings.aliases);
  const edgeCount = listKnownEdges(entity).length;
  return [
    createButton("close", () => actions.focusEntity(null), strings.wholeGraph),
    createElement("h2", {}, entity.name),
    createNote(createSwatch(entity.color), entity.event ? `${strings.event} · ${entity.type}` : entity.type),
    entity.aliases.length > 0 && createElement("p", {}, aliasesLabel, entity.aliases.join(" · ")),
    entity.event && renderEventCard(entity, actions),
    edgeCount < entity.degree && createNote(strings.entityTruncated(edgeCount, entity.degree)),
    entity.edges.length > 0 && createElement("p", { className: "controls" }, pathButton, twoHopsLabel),
    !entity.edges.length && !entity.degree && createNote(strings.isolated),
  ].filter(Boolean);
}

function renderEdgeDetail(edge, actions) {
  const renderEndpoint = (role) => createButton(`name ${role}`, () => actions.focusEntity(edge[role]), edge[role].name);
  return [
    createButton("close", () => actions.selectEdge(null), strings.close),
    createElement("h2", {}, renderEndpoint("head"), renderRelation(edge), renderEndpoint("tail")),
    ...(edge.isSuggested ? renderSupportingPath(edge, actions) : renderEvidence(edge)),
    createNote(`ID ${edge.id}`),
  ];
}

function renderSupportingPath(edge, actions) {
  const pathEdges = findSupportingEdges(edge);
  const renderStep = (step) => {
    const pathEdge = pathEdges[edge.path.indexOf(step)];
    return pathEdge ? renderEdgeRow(pathEdge, actions) : createElement("p", { className: "row" }, renderTriple(step));
  };
  return [
    createElement("p", { className: "suggested" }, strings.suggestion(formatPercent(edge.probability))),
    createNote(edge.path.length ? strings.supportingPath : strings.noPath),
    ...renderPagedList("", edge.path, renderStep),
  ];
}

function renderEvidence({ status, score, quotes, quoteCount }) {
  const fields = [
    strings.statuses[status],
    status === "predicted" && score !== null && `${strings.score} ${score.toFixed(2)}`,
    quotes.length < quoteCount
      ? strings.partialQuoteCount(quotes.length, quoteCount)
      : strings.quoteCount(quotes.length),
  ];
  const summary = createNote(joinFields(fields));
  const renderItem = (quote) => renderQuote({ ...quote, spans: ROLES.map((role) => createSpan(role, quote[role])) });
  return [summary, ...renderPagedList("", quotes, renderItem, { initialCount: 20 })];
}
