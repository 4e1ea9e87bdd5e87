// The in-memory graph, and the selection of the edges to display.

const TYPE_COLORS = [
  "#3b82f6",
  "#f08a24",
  "#22a06b",
  "#e0527a",
  "#8b6cf0",
  "#12a5b8",
  "#c7a008",
  "#a3714b",
  "#c257cf",
  "#7a8ca3",
];

const normalizeText = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const getNeighbor = (edge, entity) => (edge.head === entity ? edge.tail : edge.head);
const getTypeColor = (rank) => TYPE_COLORS[rank] ?? `hsl(${(rank * 137.5) % 360} 45% 55%)`;

/** Return a map from each value to its count, in descending order of count. */
function countValues(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return new Map([...counts].sort((a, b) => b[1] - a[1]));
}

/** Parse the page's JSON lines, which refer to entities and citations by index. `iter_records` writes them. */
function parseGraph(text) {
  const lines = text.trim().split("\n");
  const [{ maxHops, pathCount, ...counts }, ...records] = lines.map((line) => JSON.parse(line));
  const [entities, edges, citations, passages] = ["name", "relation", "source", "mentions"].map((key) =>
    records.filter((record) => key in record),
  );
  const typeCounts = countValues(entities.map((entity) => entity.type));
  const typeColors = new Map([...typeCounts.keys()].map((type, rank) => [type, getTypeColor(rank)]));
  for (const entity of entities) {
    Object.assign(entity, { edges: [], passages: [], color: typeColors.get(entity.type) });
    entity.searchKey = normalizeText([entity.name, ...entity.aliases].join("\n"));
  }
  for (const edge of edges) {
    edge.head = entities[edge.head];
    edge.tail = entities[edge.tail];
    edge.isSuggested = edge.status === "suggested";
    edge.head.edges.push(edge);
    if (edge.tail !== edge.head) edge.tail.edges.push(edge);
    for (const quote of edge.quotes ?? []) {
      quote.citation = citations[quote.citation];
      quote.copies &&= quote.copies.map((index) => citations[index]);
    }
  }
  for (const passage of passages) {
    passage.citation = citations[passage.citation];
    for (const [index, start, end] of passage.mentions) entities[index].passages.push({ passage, start, end });
  }
  for (const entity of entities) entity.edges.sort(compareEdges);
  entities.sort((a, b) => b.edges.length - a.edges.length);
  const relations = [...countValues(edges.map((edge) => edge.relation)).keys()];
  const settings = { counts, maxHops, pathCount, hasAllMentions: records.at(-1).hasAllMentions };
  return { ...settings, entities, edges: prioritizeEdges(edges), typeCounts, typeColors, relations };
}

/** Return the edge for each step of a suggestion's `path`, or undefined where the page does not contain it. */
function findSupportingEdges({ head, tail, path = [] }) {
  return path.map((step) => [...head.edges, ...tail.edges].find((edge) => edge.id === step.id));
}

const createSpan = (role, [start, end]) => ({ role, start, end });
const listKnownEdges = (entity) => entity.edges.filter((edge) => !edge.isSuggested);
const listArgumentEdges = (event) => listKnownEdges(event).filter((edge) => edge.head === event);

/** Return the distinct quotes that mention `entity`, with `spans` for it and, for an event, for its arguments. */
function listMentionQuotes(entity) {
  const quotes = entity.passages.map(({ passage, start, end }) => ({ ...passage, spans: [{ role: "head", start, end }] }));
  // Evidence supplies an event's arguments, and the mentions in the documents that the page's writer did not read.
  const citationsRead = new Set(entity.event ? [] : quotes.map((quote) => quote.citation));
  for (const edge of listKnownEdges(entity)) {
    for (const quote of edge.quotes.filter(({ citation }) => !citationsRead.has(citation))) {
      const spans = [createSpan("head", edge.head === entity ? quote.head : quote.tail)];
      if (entity.event && edge.head === entity) spans.push(createSpan("tail", quote.tail));
      quotes.push({ ...quote, spans });
    }
  }
  const groups = [...Map.groupBy(quotes, (quote) => quote.citation).values()].flatMap((documentQuotes) => [
    ...Map.groupBy(documentQuotes, (quote) => `${quote.page ?? 0} ${quote.text}`).values(),
  ]);
  return groups.map((group) => ({ ...group[0], spans: group.flatMap((quote) => quote.spans) }));
}

/** Return the edges that pass the filters and that `view` selects, with the matching `entities` or the `paths`. */
function selectSubgraph(graph, view) {
  const passesFilters = (edge) =>
    (edge.isSuggested ? view.showSuggestions : (edge.score ?? 1) >= view.minScore) &&
    (view.relation === null || edge.relation === view.relation) &&
    !view.hiddenTypes.has(edge.head.type) &&
    !view.hiddenTypes.has(edge.tail.type);
  if (view.pathStart && view.pathEnd) {
    const paths = findPaths(view.pathStart, view.pathEnd, passesFilters);
    return { edges: [...new Set(paths.flat())], entities: [], paths };
  }
  if (view.focus) return { edges: selectNeighborhood(view.focus, view.twoHops, passesFilters), entities: [] };
  const query = normalizeText(view.query.trim());
  if (!query) return { edges: graph.edges.filter(passesFilters), entities: [] };
  const matches = new Set(
    graph.entities.filter(({ searchKey, type }) => searchKey.includes(query) && !view.hiddenTypes.has(type)),
  );
  const relations = new Set(graph.relations.filter((relation) => normalizeText(relation).includes(query)));
  const matchesQuery = (edge) => matches.has(edge.head) || matches.has(edge.tail) || relations.has(edge.relation);
  const exactMatches = [...matches].filter(({ searchKey }) => searchKey.split("\n").includes(query));
  const edges = new Set([...exactMatches.flatMap((entity) => entity.edges), ...graph.edges.filter(matchesQuery)]);
  return { edges: [...edges].filter(passesFilters), entities: [...new Set([...exactMatches, ...matches])] };
}

function selectNeighborhood(entity, twoHops, passesFilters) {
  const firstHopEdges = entity.edges.filter(passesFilters);
  if (!twoHops) return firstHopEdges;
  const neighbors = new Set(firstHopEdges.map((edge) => getNeighbor(edge, entity)));
  const secondHopEdges = [...neighbors].flatMap((neighbor) => neighbor.edges);
  return [...new Set([...firstHopEdges, ...prioritizeEdges([...new Set(secondHopEdges)])])].filter(passesFilters);
}
