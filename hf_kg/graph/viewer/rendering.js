// Draws nodes and links on the canvas. Font sizes stay readable at any zoom. A label that would overlap another is
// omitted until the user zooms in or hovers over its node or link.

const FONT_FAMILY = getComputedStyle(document.body).fontFamily;
const NODE_FONT_SIZE = 13;
const LINK_FONT_SIZE = 11;
const MAX_LABEL_WIDTH = 190;
const CELL_SIZE = 3;
const LABEL_DIRECTIONS = [
  [0, 1],
  [0, -1],
  [1, 0],
  [-1, 0],
  [0.85, 0.9],
  [-0.85, 0.9],
  [0.85, -0.9],
  [-0.85, -0.9],
];

/** Return `text` on a single line, truncated to `MAX_LABEL_WIDTH`, and its width at zoom 1. */
function createLabel(context, text, fontSize) {
  context.font = `${fontSize}px ${FONT_FAMILY}`;
  const characters = [...text.replace(/\s+/g, " ")].slice(0, 80);
  let label = characters.join("");
  while (context.measureText(label).width > MAX_LABEL_WIDTH) {
    characters.pop();
    label = `${characters.join("")}…`;
  }
  return { text: label, width: context.measureText(label).width };
}

/** Return the nodes and links for `edges`. Parallel links differ in `curvature`, so that they do not overlap. */
function buildScene(context, edges, focus) {
  const nodes = new Map();
  const getNode = (entity) => {
    const radius = Math.min(13, 3.5 + 1.5 * Math.sqrt(entity.edges.length));
    if (!nodes.has(entity))
      nodes.set(entity, { entity, radius, index: nodes.size, ...createLabel(context, entity.name, NODE_FONT_SIZE) });
    return nodes.get(entity);
  };
  if (focus) getNode(focus);
  const links = edges.map((edge) => ({
    edge,
    from: getNode(edge.head),
    to: getNode(edge.tail),
    ...createLabel(context, edge.relation, LINK_FONT_SIZE),
  }));
  for (const parallelLinks of Map.groupBy(links, ({ from, to }) => [from.index, to.index].sort().join()).values()) {
    parallelLinks.forEach((link, index) => {
      const sign = link.from.index < link.to.index ? 1 : -1;
      link.curvature = link.from === link.to ? index : sign * (index - (parallelLinks.length - 1) / 2);
    });
  }
  return { nodes: [...nodes.values()].sort((a, b) => b.radius - a.radius), links };
}

/** Return a link's cubic Bézier curve on the screen: control points `p1` and `p2`, and `getPoint(t)` on [0, 1]. */
function computeCurve({ from, to, curvature }, textScale) {
  const [p0, p3] = [from.screen, to.screen];
  const [dx, dy] = [p3.x - p0.x, p3.y - p0.y];
  const normalOffset = (curvature * 22 * textScale) / (Math.hypot(dx, dy) || 1);
  const loopSize = (44 + 22 * curvature) * textScale;
  const [p1, p2] = [1, 2].map((index) =>
    from === to
      ? { x: p0.x + (2 * index - 3) * loopSize * 0.8, y: p0.y - loopSize }
      : { x: p0.x + (dx * index) / 3 - dy * normalOffset, y: p0.y + (dy * index) / 3 + dx * normalOffset },
  );
  const interpolate = (axis, t, s = 1 - t) =>
    s ** 3 * p0[axis] + 3 * s * t * (s * p1[axis] + t * p2[axis]) + t ** 3 * p3[axis];
  return { p1, p2, getPoint: (t) => ({ x: interpolate("x", t), y: interpolate("y", t) }) };
}

/** Tracks the screen cells that a node or label covers. */
class OccupancyGrid {
  constructor(width, height) {
    [this.columnCount, this.rowCount] = [Math.ceil(width / CELL_SIZE), Math.ceil(height / CELL_SIZE)];
    this.occupied = new Uint8Array(this.columnCount * this.rowCount);
  }

  /** Reserve a box centered at (`x`, `y`) and rotated by `angle`. Return false on a collision or off screen. */
  reserveBox({ x, y, angle = 0 }, width, height, force = false) {
    const [cos, sin, cells] = [Math.cos(angle), Math.sin(angle), []];
    for (let u = -width / 2; u <= width / 2; u += CELL_SIZE - 1) {
      for (let v = -height / 2; v <= height / 2; v += CELL_SIZE - 1) {
        const column = Math.floor((x + u * cos - v * sin) / CELL_SIZE);
        const row = Math.floor((y + u * sin + v * cos) / CELL_SIZE);
        const isOnScreen = column >= 0 && row >= 0 && column < this.columnCount && row < this.rowCount;
        if (!force && (!isOnScreen || this.occupied[row * this.columnCount + column])) return false;
        if (isOnScreen) cells.push(row * this.columnCount + column);
      }
    }
    for (const cell of cells) this.occupied[cell] = 1;
    return true;
  }
}

/** Draw a scene as seen by `camera`. With `dimOthers`, the items outside the set `highlighted` are translucent. */
function drawScene(context, { nodes, links }, camera, { width, height }, highlighted, dimOthers) {
  const style = getComputedStyle(document.body);
  const colorNames = ["background", "text", "muted", "edge", "accent", "suggested"];
  const colors = Object.fromEntries(colorNames.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  const scale = Math.max(0.82, Math.min(1.15, camera.zoom));
  const renderer = { context, colors, scale, grid: new OccupancyGrid(width, height) };
  const drawItems = (items, drawItem) => {
    for (const item of items) {
      context.globalAlpha = dimOthers && !highlighted.has(item) ? 0.3 : 1;
      drawItem(renderer, item, highlighted.has(item));
    }
  };
  for (const node of nodes) {
    const radius = node.radius * Math.max(0.4, Math.min(1.15, camera.zoom ** 0.6));
    node.screen = { x: node.x * camera.zoom + camera.x, y: node.y * camera.zoom + camera.y, radius };
    node.labelBox = null;
  }
  for (const link of links) link.curve = computeCurve(link, scale);
  const partitionItems = (items) => [true, false].map((flag) => items.filter((item) => highlighted.has(item) === flag));
  const [highlightedLinks, otherLinks] = partitionItems(links);
  const [highlightedNodes, otherNodes] = partitionItems(nodes);
  context.clearRect(0, 0, width, height);
  Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  drawItems([...otherLinks, ...highlightedLinks], drawLink);
  drawItems(nodes, drawNode);
  drawItems(highlightedNodes, drawNodeLabel);
  drawItems(highlightedLinks, drawLinkLabel);
  // In a large scene at low zoom, it is ambiguous which leaf a label belongs to.
  const hideLeafLabels = nodes.length > 250 && camera.zoom < 0.4;
  drawItems(hideLeafLabels ? otherNodes.filter((node) => node.linkLengths.size > 1) : otherNodes, drawNodeLabel);
  drawItems(otherLinks, drawLinkLabel);
}

function drawLink({ context, colors, scale }, { edge, from, to, curve }, isHighlighted) {
  const color = edge.isSuggested ? colors.suggested : isHighlighted ? colors.accent : colors.edge;
  const [start, end] = [from.screen, to.screen];
  Object.assign(context, { strokeStyle: color, fillStyle: color, lineWidth: isHighlighted ? 2 : 1.1 });
  context.setLineDash(edge.isSuggested ? [5, 4] : []);
  context.beginPath();
  context.moveTo(start.x, start.y);
  context.bezierCurveTo(curve.p1.x, curve.p1.y, curve.p2.x, curve.p2.y, end.x, end.y);
  context.stroke();
  context.setLineDash([]);
  const angle = Math.atan2(curve.p2.y - end.y, curve.p2.x - end.x);
  const tip = { x: end.x + (end.radius + 1) * Math.cos(angle), y: end.y + (end.radius + 1) * Math.sin(angle) };
  const arrowLength = (isHighlighted ? 11 : 8.5) * scale;
  context.beginPath();
  context.moveTo(tip.x, tip.y);
  for (const sideAngle of [angle - 0.38, angle + 0.38])
    context.lineTo(tip.x + arrowLength * Math.cos(sideAngle), tip.y + arrowLength * Math.sin(sideAngle));
  context.fill();
}

function drawNode({ context, colors, grid }, { entity, screen }, isHighlighted) {
  const strokeStyle = isHighlighted ? colors.text : colors.background;
  Object.assign(context, { fillStyle: entity.color, strokeStyle, lineWidth: 1.5 });
  const { x, y, radius } = screen;
  context.beginPath();
  context.roundRect(x - radius, y - radius, 2 * radius, 2 * radius, entity.value ? 2 : radius);
  context.fill();
  context.stroke();
  grid.reserveBox(screen, 1.5 * radius, 1.5 * radius, true);
}

/** Return `LABEL_DIRECTIONS`, best first: those that point away from the node's links, preferably vertical. */
function rankLabelDirections(node) {
  const linkAngles = [...node.linkLengths.keys()].map(({ x, y }) => Math.atan2(y - node.y, x - node.x));
  const scoreDirection = ([dx, dy], angle = Math.atan2(dy, dx)) =>
    (dx ? 0 : 0.1) + (dy ? 0 : 0.08) - Math.max(0.5, ...linkAngles.map((linkAngle) => Math.cos(linkAngle - angle)));
  return LABEL_DIRECTIONS.map((direction) => ({ direction, score: scoreDirection(direction) }))
    .sort((a, b) => b.score - a.score)
    .map(({ direction }) => direction);
}

function drawNodeLabel(renderer, node, isHighlighted) {
  const { colors, scale, grid } = renderer;
  const [width, height] = [node.width * scale + 4, NODE_FONT_SIZE * scale + 1];
  const { x, y, radius } = node.screen;
  const [offsetX, offsetY] = [radius + width / 2 + 3, radius + height / 2 + 3];
  const candidates = node.labelDirections.map(([dx, dy]) => ({ x: x + dx * offsetX, y: y + dy * offsetY }));
  const position = candidates.find((candidate) => grid.reserveBox(candidate, width, height));
  if (!position) return;
  node.labelBox = { ...position, width, height };
  drawText(renderer, node.text, position, NODE_FONT_SIZE, isHighlighted ? colors.accent : colors.text);
}

function drawLinkLabel(renderer, { edge, from, to, curve, text, width }, isHighlighted) {
  const { colors, scale, grid } = renderer;
  const [dx, dy] = [to.screen.x - from.screen.x, to.screen.y - from.screen.y];
  if (from !== to && !isHighlighted && Math.hypot(dx, dy) < width * scale + 20) return;
  const angle = from === to ? 0 : Math.atan(dy / dx);
  const position = [0.5, 0.4, 0.6, 0.3, 0.7]
    .map((t) => ({ ...curve.getPoint(t), angle }))
    .find((candidate) => grid.reserveBox(candidate, width * scale + 2, (LINK_FONT_SIZE - 1) * scale));
  const color = edge.isSuggested ? colors.suggested : isHighlighted ? colors.accent : colors.muted;
  if (position) drawText(renderer, text, position, LINK_FONT_SIZE, color);
}

function drawText({ context, colors, scale }, text, { x, y, angle = 0 }, fontSize, color) {
  const font = `${fontSize * scale}px ${FONT_FAMILY}`;
  context.save();
  context.translate(x, y);
  context.rotate(angle);
  Object.assign(context, { font, fillStyle: color, strokeStyle: colors.background, lineWidth: 4.5 });
  context.strokeText(text, 0, 0);
  context.fillText(text, 0, 0);
  context.restore();
}
