// UI strings in English and Chinese. `navigator.language` selects the initial language, and a button switches it.

const formatNumber = (count) => count.toLocaleString("en");
const formatCount = (count, singular, plural = `${singular}s`) =>
  `${formatNumber(count)} ${count === 1 ? singular : plural}`;

const ENGLISH = {
  languageCode: "en",
  otherLanguage: "中文",
  title: "Knowledge graph",
  counts: ({ entities, edges, documents }) =>
    [formatCount(entities, "entity", "entities"), formatCount(edges, "edge"), formatCount(documents, "document")].join(
      " · ",
    ),
  edgesTruncated: (count, total) =>
    `This page holds ${formatNumber(count)} of the graph's ${formatNumber(total)} edges, those around the best-connected entities. `,
  entitiesTruncated: (count, total) =>
    `This page holds ${formatNumber(count)} of the graph's ${formatNumber(total)} entities. `,
  exportHint: "For everything: hf-kg export GRAPH --to html -o graph.html",
  search: "Search names, aliases and relations",
  types: "Entity types",
  relation: "Relation",
  allRelations: "All relations",
  score: "Score",
  canvasLabel: "The graph. The list beside it has the same edges.",
  drawStatus: (count, total) => `Drawing ${formatNumber(count)} of ${formatCount(total, "edge")}`,
  drawMore: "Draw more",
  zoomIn: "Zoom in",
  zoomOut: "Zoom out",
  fit: "Fit",
  empty: "This graph has no edges yet. ",
  buildHint: "Add documents with hf-kg build.",
  mentions: "This entity has no edge. Its first mentions:",
  noMatch: "No edge matches the search and filters.",
  hint: "Click an edge to read the sentences behind it, or an entity to see its neighbourhood.",
  entities: "Entities",
  edges: "Edges",
  suggestions: "Suggestions",
  showMore: "Show more",
  close: "Close",
  wholeGraph: "Whole graph",
  aliases: "Also written: ",
  twoHops: "Include the neighbours' neighbours",
  statuses: { predicted: "Predicted", annotated: "Annotated", accepted: "Accepted in review" },
  quoteCount: (count) => formatCount(count, "quote"),
  partialQuoteCount: (count, total) => `${formatNumber(count)} of ${formatNumber(total)} quotes`,
  document: "document",
  suggestion: (probability) => `A suggestion, not a fact: no sentence states it. Probability ${probability}.`,
  supportingPath: "These edges support it:",
  noPath: "It resembles other edges; no short path supports it.",
};

const CHINESE = {
  languageCode: "zh",
  otherLanguage: "English",
  title: "知识图谱",
  counts: ({ entities, edges, documents }) =>
    `${formatNumber(entities)} 个实体 · ${formatNumber(edges)} 条边 · ${formatNumber(documents)} 篇文档`,
  edgesTruncated: (count, total) =>
    `本页只包含全图 ${formatNumber(total)} 条边中的 ${formatNumber(count)} 条，即连接最多的实体周围的边。`,
  entitiesTruncated: (count, total) => `本页只包含全图 ${formatNumber(total)} 个实体中的 ${formatNumber(count)} 个。`,
  exportHint: "导出全图：hf-kg export GRAPH --to html -o graph.html",
  search: "搜索名称、别名或关系",
  types: "实体类型",
  relation: "关系",
  allRelations: "全部关系",
  score: "得分",
  canvasLabel: "图谱。旁边的列表包含同样的边。",
  drawStatus: (count, total) => `已绘制 ${formatNumber(count)} 条边，共 ${formatNumber(total)} 条`,
  drawMore: "绘制更多",
  zoomIn: "放大",
  zoomOut: "缩小",
  fit: "复位",
  empty: "图谱中还没有边。",
  buildHint: "请用 hf-kg build 添加文档。",
  mentions: "该实体没有边。最先提到它的原文：",
  noMatch: "没有符合搜索和筛选条件的边。",
  hint: "点击一条边查看原文，点击一个实体查看与它相连的实体。",
  entities: "实体",
  edges: "边",
  suggestions: "推荐的边",
  showMore: "显示更多",
  close: "关闭",
  wholeGraph: "返回全图",
  aliases: "别名：",
  twoHops: "包含两步以内的实体",
  statuses: { predicted: "模型预测", annotated: "来自标注", accepted: "已审核通过" },
  quoteCount: (count) => `${formatNumber(count)} 处原文`,
  partialQuoteCount: (count, total) => `${formatNumber(total)} 处原文中的 ${formatNumber(count)} 处`,
  document: "文档",
  suggestion: (probability) => `这是推荐而非事实，没有原文依据。概率 ${probability}。`,
  supportingPath: "推断依据：",
  noPath: "它与其他边相似，但没有短路径支持。",
};

let strings = navigator.language.startsWith("zh") ? CHINESE : ENGLISH;
