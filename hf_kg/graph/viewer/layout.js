// Node positions. Each connected component is laid out by stress minimization with SGD (Zheng, Pawar and Goodman,
// 2018), then the components are packed. Units are pixels at zoom 1. The result is deterministic.

const EPOCH_COUNT = 24;
const ROW_HEIGHT = 44;
const GAP = 22;

/** Set `x` and `y` of `nodes` ({width}) for `links` ({from, to, width}), in a box of roughly `aspectRatio`. */
function computeLayout(nodes, links, aspectRatio) {
  for (const node of nodes) node.linkLengths = new Map();
  const nonLoopLinks = links.filter(({ from, to }) => from !== to);
  for (const { from, to } of nonLoopLinks) {
    from.linkLengths.set(to, 0);
    to.linkLengths.set(from, 0);
  }
  for (const { from, to, width } of nonLoopLinks) {
    const degree = Math.max(from.linkLengths.size, to.linkLengths.size);
    const length = Math.max(from.linkLengths.get(to), width + 68 + 6 * Math.min(degree, 30), 110);
    from.linkLengths.set(to, length);
    to.linkLengths.set(from, length);
  }
  const components = findConnectedComponents(nodes);
  for (const component of components) {
    minimizeStress(component);
    alignPrincipalAxis(component, aspectRatio < 1 && component.length > 8);
    removeOverlaps(component);
  }
  packComponents(components, aspectRatio);
  const { width, height } = computeBounds(nodes);
  const horizontalScale = Math.max(1, Math.min(1.5, (aspectRatio * height) / width));
  for (const node of nodes) node.x *= horizontalScale;
}

function findConnectedComponents(nodes) {
  const components = [];
  const unvisited = new Set(nodes);
  for (const start of unvisited) {
    const component = new Set([start]);
    for (const node of component) {
      unvisited.delete(node);
      for (const neighbor of node.linkLengths.keys()) component.add(neighbor);
    }
    components.push([...component]);
  }
  return components;
}

/** Return the matrix of shortest-path lengths between all nodes of `component`. */
function computeDistances(component) {
  const indices = new Map(component.map((node, index) => [node, index]));
  const adjacency = component.map((node) =>
    [...node.linkLengths].map(([neighbor, length]) => ({ to: indices.get(neighbor), length })),
  );
  return component.map((_, source) => {
    const row = new Float64Array(component.length).fill(Infinity);
    row[source] = 0;
    const queue = [source];
    for (const from of queue) {
      for (const { to, length } of adjacency[from]) {
        if (row[from] + length >= row[to]) continue;
        row[to] = row[from] + length;
        queue.push(to);
      }
    }
    return row;
  });
}

function minimizeStress(component) {
  const nodeCount = component.length;
  const distances = computeDistances(component);
  let seed = 1;
  const nextRandom = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const x = Float64Array.from(component, () => nextRandom() * 100);
  const y = Float64Array.from(component, () => nextRandom() * 100);
  const diameter = distances.reduce((maximum, row) => Math.max(maximum, ...row), 1);
  for (let epoch = 0; epoch < EPOCH_COUNT; epoch++) {
    const stepSize = diameter ** 2 * (300 / diameter ** 2) ** (epoch / (EPOCH_COUNT - 1));
    for (let iteration = 0; iteration < nodeCount; iteration++) {
      const i = Math.floor(nextRandom() * nodeCount);
      const startIndex = Math.floor(nextRandom() * nodeCount);
      for (let offset = 0; offset < nodeCount; offset++) {
        const j = (startIndex + offset) % nodeCount;
        if (i === j) continue;
        const [dx, dy, target] = [x[i] - x[j], y[i] - y[j], distances[i][j]];
        const distance = Math.sqrt(dx * dx + dy * dy) || 1;
        const correction = (Math.min(1, stepSize / (target * target)) * (distance - target)) / (2 * distance);
        x[i] -= correction * dx;
        y[i] -= correction * dy;
        x[j] += correction * dx;
        y[j] += correction * dy;
      }
    }
  }
  component.forEach((node, index) => Object.assign(node, { x: x[index], y: y[index] }));
}

/** Rotate `nodes` so that their principal axis is horizontal (`nodes[0]` on the left), or vertical if `isVertical`. */
function alignPrincipalAxis(nodes, isVertical) {
  const computeMean = (getValue) => nodes.reduce((sum, node) => sum + getValue(node), 0) / nodes.length;
  const [cx, cy] = [computeMean((node) => node.x), computeMean((node) => node.y)];
  const varianceDifference = computeMean(({ x, y }) => (x - cx) ** 2 - (y - cy) ** 2);
  const covariance = computeMean(({ x, y }) => (x - cx) * (y - cy));
  let angle = Math.atan2(2 * covariance, varianceDifference) / 2 + (isVertical ? Math.PI / 2 : 0);
  if ((nodes[0].x - cx) * Math.cos(angle) + (nodes[0].y - cy) * Math.sin(angle) > 0) angle += Math.PI;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const isShortPath = nodes.length <= 3 && nodes.some((node) => node.linkLengths.size === 1);
  for (const node of nodes) {
    const [dx, dy] = [node.x - cx, node.y - cy];
    // Labels are wider than tall, so x is stretched and y is compressed.
    node.x = (dx * cos + dy * sin) * 1.15;
    node.y = isShortPath ? 0 : (dy * cos - dx * sin) * 0.92;
  }
}

/** Move apart the nodes whose labels overlap. Nodes with equal `y` move only horizontally. */
function removeOverlaps(nodes) {
  for (let iteration = 0; iteration < 20; iteration++) {
    nodes.sort((a, b) => a.y - b.y);
    nodes.forEach((a, index) => {
      for (let next = index + 1; next < nodes.length && nodes[next].y - a.y < ROW_HEIGHT; next++) {
        const b = nodes[next];
        const overlapX = (a.width + b.width) / 2 + GAP - Math.abs(a.x - b.x);
        const overlapY = ROW_HEIGHT - Math.abs(b.y - a.y);
        if (overlapX <= 0) continue;
        const [axis, overlap] = overlapX < overlapY || a.y === b.y ? ["x", overlapX] : ["y", overlapY];
        const displacement = (a[axis] <= b[axis] ? overlap : -overlap) / 2;
        a[axis] -= displacement;
        b[axis] += displacement;
      }
    });
  }
}

function computeBounds(nodes) {
  const left = Math.min(...nodes.map((node) => node.x - node.width / 2));
  const top = Math.min(...nodes.map((node) => node.y)) - 18;
  const width = Math.max(...nodes.map((node) => node.x + node.width / 2)) - left;
  return { left, top, width, height: Math.max(...nodes.map((node) => node.y)) + 28 - top };
}

/** Skyline packing, tallest component first. Of several strip widths, use the best fit to `aspectRatio`. */
function packComponents(components, aspectRatio) {
  const boxes = components.map((component) => ({ component, ...computeBounds(component) }));
  boxes.sort((a, b) => b.height - a.height || b.width - a.width);
  const area = boxes.reduce((sum, box) => sum + (box.width + GAP) * (box.height + GAP), 0);
  const minWidth = Math.max(0, ...boxes.map((box) => box.width + GAP));
  const packings = [0.9, 1, 1.1, 1.2, 1.35, 1.5, 1.7, 2].map((widthFactor) => {
    const width = Math.max(minWidth, widthFactor * Math.sqrt(area * aspectRatio));
    const skyline = new Array(Math.ceil(width / GAP)).fill(0);
    const positions = boxes.map((box) => insertBox(box, skyline));
    return { positions, cost: Math.max(width, aspectRatio * Math.max(...skyline)) };
  });
  const { positions } = packings.reduce((best, packing) => (packing.cost < best.cost ? packing : best));
  boxes.forEach(({ component, left, top }, index) => {
    for (const node of component) {
      node.x += positions[index].x - left;
      node.y += positions[index].y - top;
    }
  });
}

/** Return the position with the smallest `y` at which `box` fits, and update `skyline`. */
function insertBox(box, skyline) {
  const columnCount = Math.ceil((box.width + GAP) / GAP);
  let best = { column: 0, y: Infinity };
  for (let column = 0; column + columnCount <= skyline.length; column++) {
    if (skyline[column] >= best.y) continue;
    const y = Math.max(...skyline.slice(column, column + columnCount));
    if (y < best.y) best = { column, y };
  }
  skyline.fill(best.y + box.height + GAP, best.column, best.column + columnCount);
  return { x: best.column * GAP, y: best.y };
}
