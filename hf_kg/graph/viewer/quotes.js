// Quotes with their marked spans and citations. User text is inserted only as text nodes, never as HTML.

/** Return a link if there is a `url`, which the page's writer sets only for http and https. Otherwise return `text`. */
function renderLink(text, url) {
  return url ? createElement("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, text) : text;
}

const joinFields = (fields) => fields.filter(Boolean).join(" · ");

function renderCitation({ source, document: id, title, url, date, fields }, page) {
  const locationFields = [date, source, id && `${strings.document} ${id}`, page && strings.page(page)];
  return [
    title && createElement("cite", {}, renderLink(title, url)),
    createElement("p", {}, joinFields(locationFields)),
    fields.length > 0 && createElement("p", {}, joinFields(fields.map(([key, text]) => `${key}: ${text}`))),
  ];
}

/** Return the citation of a quote, and those of the other documents that have the same text. */
function renderCaption({ citation, page, copies = [], copyCount }) {
  const summary = copyCount && createElement("summary", {}, strings.copies(copyCount));
  const details = summary && createElement("details", {}, summary, ...copies.flatMap((copy) => renderCitation(copy)));
  return createElement("figcaption", {}, ...renderCitation(citation, page), details);
}

/** Render a quote with its `spans` ({role, start, end}) marked. Offsets count code points, and spans may nest. */
function renderQuote(quote) {
  const characters = [...quote.text];
  const offsets = quote.spans.flatMap(({ start, end }) => [start, end]);
  const boundaries = [...new Set([0, ...offsets, characters.length])].sort((a, b) => a - b);
  const segments = boundaries.slice(1).map((end, index) => {
    const start = boundaries[index];
    const roles = new Set(quote.spans.filter((span) => span.start <= start && end <= span.end).map(({ role }) => role));
    const segment = characters.slice(start, end).join("");
    return roles.size ? createElement("mark", { className: [...roles].join(" ") }, segment) : segment;
  });
  const blockquote = createElement("blockquote", {}, ...segments);
  return createElement("figure", { tabIndex: -1 }, blockquote, renderCaption(quote));
}
