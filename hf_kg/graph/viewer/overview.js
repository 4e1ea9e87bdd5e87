// The order of the edges. The drawing shows a prefix of it, so every prefix must be a useful overview.

const MAX_LEADING_SUGGESTIONS = 3;
// The maximum number of edges of one entity in each pass. At most half of them may have the same relation.
const DEGREE_LIMITS = [5, 12];
const MAX_LITERAL_DEGREE = 2;
const MAX_CLUSTER_EDGES = 12;
const MAX_CLUSTER_SCORE_GAP = 0.1;
const MIN_RELATION_FRACTION = 0.2;

/** Return the score, raised by repeated evidence. The cap lets `quoteCount` also rank the edges that score 1. */
const getConfidence = (edge) => (edge.isSuggested ? 0 : 1 - (1 - Math.min(edge.score, 0.99)) / (edge.quoteCount || 1));
const getMinDegree = ({ head, tail }) => Math.min(head.edges.length, tail.edges.length);
const compareEdges = (a, b) => getConfidence(b) - getConfidence(a) || getMinDegree(b) - getMinDegree(a);

/** Return `edges` in the order: the top suggestions with their paths, clusters of the better half, all others. */
function prioritizeEdges(edges) {
  const suggestions = edges.filter((edge) => edge.isSuggested).slice(0, MAX_LEADING_SUGGESTIONS);
  const leadingEdges = suggestions.flatMap((edge) => [edge, ...findSupportingEdges(edge).filter(Boolean)]);
  const rankedEdges = edges.toSorted(compareEdges);
  const knownEdges = rankedEdges.filter((edge) => !edge.isSuggested);
  const medianConfidence = knownEdges.length && getConfidence(knownEdges[knownEdges.length >> 1]);
  const confidentEdges = knownEdges.filter((edge) => getConfidence(edge) >= medianConfidence);
  return [...new Set([...leadingEdges, ...selectClusters(confidentEdges), ...rankedEdges])];
}

/** Grow a cluster from each of `rankedEdges` in turn, with a limit on the edges of each entity and each relation. */
function selectClusters(rankedEdges) {
  const [candidates, counts, clusters] = [new Set(rankedEdges), new Map(), []];
  const relationCount = new Set(rankedEdges.map((edge) => edge.relation)).size;
  const relationFraction = Math.max(MIN_RELATION_FRACTION, 2 / relationCount);
  const selectEdge = (edge, degreeLimit) => {
    const limits = [edge.head, edge.tail].flatMap((entity) => [
      [entity, entity.value ? MAX_LITERAL_DEGREE : degreeLimit],
      [`${entity.id} ${edge.relation}`, degreeLimit / 2],
    ]);
    limits.push([edge.relation, relationFraction * (rankedEdges.length - candidates.size + MAX_CLUSTER_EDGES)]);
    if (limits.some(([key, limit]) => (counts.get(key) ?? 0) + 1 > limit) || !candidates.delete(edge)) return false;
    for (const [key] of limits) counts.set(key, (counts.get(key) ?? 0) + 1);
    return true;
  };
  for (const degreeLimit of DEGREE_LIMITS) {
    const expandedEntities = new Set();
    for (const seed of rankedEdges) {
      if (!selectEdge(seed, degreeLimit)) continue;
      const [cluster, entities] = [[seed], new Set([seed.head, seed.tail])];
      for (const entity of entities) {
        if (cluster.length >= MAX_CLUSTER_EDGES) break;
        if (entity.value || expandedEntities.has(entity)) continue;
        expandedEntities.add(entity);
        for (const edge of entity.edges) {
          if (edge.score < seed.score - MAX_CLUSTER_SCORE_GAP || !selectEdge(edge, degreeLimit)) continue;
          cluster.push(edge);
          entities.add(getNeighbor(edge, entity));
        }
      }
      clusters.push(cluster);
    }
  }
  // Single edges are last, since they would fill the drawing with unconnected pairs.
  return clusters.sort((a, b) => (b.length > 1) - (a.length > 1)).flat();
}
