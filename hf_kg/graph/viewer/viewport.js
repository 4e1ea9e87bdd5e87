// Pointer interaction with the canvas: pan, zoom, pinch, node drag, hover and click.

const MAX_CLICK_MOVEMENT = 6;
const MAX_LINK_HIT_DISTANCE = 9;
const CURVE_SEGMENT_COUNT = 8;

class Viewport {
  scene = { nodes: [], links: [] };
  camera = { x: 0, y: 0, zoom: 1 };
  pointers = new Map();
  selectedLinks = [];
  hoveredItem = null;

  /** `onClick` receives the clicked node ({entity}) or link ({edge}), or undefined for the background. */
  constructor(canvas, onClick) {
    Object.assign(this, { canvas, onClick, context: canvas.getContext("2d") });
    canvas.onpointerdown = (event) => this.handlePointerDown(event);
    canvas.onpointermove = (event) => this.handlePointerMove(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.handlePointerUp(event);
    canvas.onpointerleave = () => this.setHoveredItem(null);
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY * (event.ctrlKey || event.deltaMode ? 0.01 : 0.002)), getEventPoint(event));
    };
    new ResizeObserver(() => this.fitScene()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.requestRedraw();
  }

  get size() {
    // The client size is 0 while the page is in a hidden iframe.
    return { width: this.canvas.clientWidth || 900, height: this.canvas.clientHeight || 600 };
  }

  showEdges(edges, focus) {
    this.scene = buildScene(this.context, edges, focus);
    this.hoveredItem = null;
    computeLayout(this.scene.nodes, this.scene.links, this.size.width / this.size.height);
    for (const node of this.scene.nodes) node.labelDirections = rankLabelDirections(node);
    this.fitScene();
  }

  /** Highlight `edges`, and pan to the first one unless both of its nodes are visible. */
  selectEdges(edges) {
    this.selectedLinks = edges.map((edge) => this.scene.links.find((link) => link.edge === edge)).filter(Boolean);
    const [link] = this.selectedLinks;
    const { width, height } = this.size;
    const { x, y, zoom } = this.camera;
    const isVisible = (node) =>
      Math.abs(node.x * zoom + x - width / 2) < width / 2 && Math.abs(node.y * zoom + y - height / 2) < height / 2;
    if (link && !(isVisible(link.from) && isVisible(link.to))) {
      this.centerCamera((link.from.x + link.to.x) / 2, (link.from.y + link.to.y) / 2, zoom);
    }
    this.requestRedraw();
  }

  fitScene() {
    if (!this.scene.nodes.length) return this.requestRedraw();
    const { left, top, width, height } = computeBounds(this.scene.nodes);
    const zoom = Math.min(1.5, (this.size.width - 40) / width, (this.size.height - 64) / height);
    this.centerCamera(left + width / 2, top + height / 2 + 14 / zoom, zoom);
  }

  centerCamera(x, y, zoom) {
    this.camera = { x: this.size.width / 2 - x * zoom, y: this.size.height / 2 - y * zoom, zoom };
    this.requestRedraw();
  }

  zoomBy(factor, pivot = { x: this.size.width / 2, y: this.size.height / 2 }) {
    const { x, y, zoom } = this.camera;
    const ratio = Math.max(0.02, Math.min(5, zoom * factor)) / zoom;
    this.camera = { x: pivot.x - (pivot.x - x) * ratio, y: pivot.y - (pivot.y - y) * ratio, zoom: zoom * ratio };
    this.requestRedraw();
  }

  requestRedraw() {
    cancelAnimationFrame(this.frameId);
    this.frameId = requestAnimationFrame(() => {
      const { canvas, context, scene, size, hoveredItem } = this;
      [canvas.width, canvas.height] = [size.width * devicePixelRatio, size.height * devicePixelRatio];
      context.scale(devicePixelRatio, devicePixelRatio);
      const listItems = (link) => [link, link.from, link.to];
      const hoveredLinks = scene.links.filter((link) => listItems(link).includes(hoveredItem));
      const highlighted = new Set([hoveredItem, ...[...this.selectedLinks, ...hoveredLinks].flatMap(listItems)]);
      drawScene(context, scene, this.camera, size, highlighted, Boolean(hoveredItem?.entity));
    });
  }

  /** Return the node or node label under `point`, else the nearest link within `MAX_LINK_HIT_DISTANCE`. */
  findItemAt(point) {
    const containsPoint = ({ x, y, width, height }) =>
      Math.abs(point.x - x) <= width / 2 && Math.abs(point.y - y) <= height / 2;
    const nodes = this.scene.nodes.filter((node) => node.screen);
    const node =
      nodes.find(({ screen }) => getDistance(screen, point) <= screen.radius + 3) ??
      nodes.find(({ labelBox }) => labelBox && containsPoint(labelBox));
    if (node) return node;
    let nearest = { distance: MAX_LINK_HIT_DISTANCE };
    for (const link of this.scene.links.filter(({ curve }) => curve)) {
      const getVertex = (index) => link.curve.getPoint(index / CURVE_SEGMENT_COUNT);
      for (let index = 0; index < CURVE_SEGMENT_COUNT; index++) {
        const distance = getSegmentDistance(point, getVertex(index), getVertex(index + 1));
        if (distance < nearest.distance) nearest = { distance, link };
      }
    }
    return nearest.link;
  }

  setHoveredItem(item) {
    if (item === this.hoveredItem) return;
    this.hoveredItem = item;
    this.canvas.style.cursor = item ? "pointer" : "";
    this.canvas.title = item?.entity ? `${item.entity.name} · ${item.entity.type}` : (item?.edge.relation ?? "");
    this.requestRedraw();
  }

  handlePointerDown(event) {
    this.canvas.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, getEventPoint(event));
    this.pressedItem = this.findItemAt(getEventPoint(event));
    this.dragDistance = this.pointers.size > 1 ? Infinity : 0;
  }

  handlePointerMove(event) {
    const [point, previousPoint] = [getEventPoint(event), this.pointers.get(event.pointerId)];
    if (!previousPoint) return this.setHoveredItem(this.findItemAt(point) ?? null);
    this.pointers.set(event.pointerId, point);
    this.dragDistance += getDistance(point, previousPoint);
    // A second pointer makes the gesture a pinch.
    const pivot = [...this.pointers.values()].find((otherPoint) => otherPoint !== point);
    if (pivot) return this.zoomBy(getDistance(point, pivot) / (getDistance(previousPoint, pivot) || 1), pivot);
    const [dragTarget, scale] = this.pressedItem?.entity ? [this.pressedItem, this.camera.zoom] : [this.camera, 1];
    dragTarget.x += (point.x - previousPoint.x) / scale;
    dragTarget.y += (point.y - previousPoint.y) / scale;
    this.requestRedraw();
  }

  handlePointerUp(event) {
    const isClick = event.type === "pointerup" && this.dragDistance < MAX_CLICK_MOVEMENT;
    if (this.pointers.delete(event.pointerId) && isClick) this.onClick(this.pressedItem);
  }
}

const getEventPoint = (event) => ({ x: event.offsetX, y: event.offsetY });
const getDistance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

function getSegmentDistance(point, start, end) {
  const [dx, dy] = [end.x - start.x, end.y - start.y];
  const t = Math.max(0, Math.min(1, ((point.x - start.x) * dx + (point.y - start.y) * dy) / (dx * dx + dy * dy)));
  return getDistance(point, { x: start.x + t * dx, y: start.y + t * dy });
}
