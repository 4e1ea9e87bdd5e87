// The best paths between two entities, as `Graph.find_paths` defines them. The page's writer sets `cost` on each edge
// that a path may contain, and on each entity that a path may pass through.

/** Return the `graph.pathCount` cheapest simple paths of at most `graph.maxHops` edges, by branch and bound. */
function findPaths(start, end, passesFilters) {
  const listSteps = (entity) => entity.edges.filter((edge) => "cost" in edge && passesFilters(edge));
  const getEntryCost = (entity) => (entity === end ? 0 : (entity.cost ?? Infinity));
  const lowerBounds = computeLowerBounds(end, listSteps, getEntryCost);
  const bestPaths = [];
  const extendPath = (entities, edges, cost) => {
    const entity = entities.at(-1);
    if (entity === end) {
      bestPaths.push({ edges, cost });
      bestPaths.sort((a, b) => a.cost - b.cost).splice(graph.pathCount);
      return;
    }
    const remainingCosts = lowerBounds[graph.maxHops - edges.length - 1];
    const steps = listSteps(entity).map((edge) => {
      const neighbor = getNeighbor(edge, entity);
      const stepCost = cost + edge.cost + getEntryCost(neighbor);
      return { edge, neighbor, stepCost, estimate: stepCost + (remainingCosts.get(neighbor) ?? Infinity) };
    });
    const visited = new Set(entities);
    for (const step of steps.filter(({ estimate }) => estimate < Infinity).sort((a, b) => a.estimate - b.estimate)) {
      if (step.estimate >= (bestPaths[graph.pathCount - 1]?.cost ?? Infinity)) break;
      if (visited.has(step.neighbor)) continue;
      // Each direct edge is a path. Of other parallel edges, only the cheapest is used.
      if (edges.length || step.neighbor !== end) visited.add(step.neighbor);
      extendPath([...entities, step.neighbor], [...edges, step.edge], step.stepCost);
    }
  };
  extendPath([start], [], 0);
  return bestPaths.map(({ edges }) => edges);
}

/** Return, for each number of hops, a map from an entity to the lowest cost of reaching `end` within those hops. */
function computeLowerBounds(end, listSteps, getEntryCost) {
  const lowerBounds = [new Map([[end, 0]])];
  while (lowerBounds.length < graph.maxHops) {
    const costs = new Map(lowerBounds.at(-1));
    for (const [entity, remainingCost] of lowerBounds.at(-1)) {
      for (const edge of listSteps(entity)) {
        const [neighbor, cost] = [getNeighbor(edge, entity), remainingCost + getEntryCost(entity) + edge.cost];
        if (cost < (costs.get(neighbor) ?? Infinity)) costs.set(neighbor, cost);
      }
    }
    lowerBounds.push(costs);
  }
  return lowerBounds;
}
