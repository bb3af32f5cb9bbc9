// Give each search result a readable excerpt, and a link to that passage. It needs arrive.js.

const WORDS_BEFORE = 12;
const WORDS_SHOWN = 40;

// Each word of the query as this text has it. The index matches "priors" to "prior", too.
function wordsFound(text, stems) {
  const query = new URLSearchParams(location.search).get("q").toLowerCase();
  const stemmer = new Stemmer();
  const own = splitQuery(text);
  return splitQuery(query)
    .map((word) => [word, stemmer.stemWord(word)])
    .filter(([, stem]) => stems.has(stem))
    .map(([word, stem]) =>
      text.includes(word) ? word : own.find((other) => stemmer.stemWord(other) === stem),
    )
    .filter(Boolean);
}

// A passage as words and whole formulas, so that an excerpt never cuts a formula in two.
function pieces(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data.match(/\S+\s*|\s+/g) ?? [];
  if (node.matches?.(".headerlink")) return [];
  return node.matches?.(".math") ? [node] : [...node.childNodes].flatMap(pieces);
}

function excerpt(passage, words) {
  const all = pieces(passage);
  const isMatch = (piece) =>
    typeof piece === "string" && words.some((word) => piece.toLowerCase().includes(word));
  const start = Math.max(all.findIndex(isMatch) - WORDS_BEFORE, 0);
  const end = start + WORDS_SHOWN;
  const summary = document.createElement("p");
  summary.className = "context";
  summary.append(start ? "… " : "", ...all.slice(start, end), end < all.length ? "…" : "");
  return summary;
}

Search.makeSearchSummary = (html, stems, anchor) => {
  const page = new DOMParser().parseFromString(html, "text/html");
  const root = page.getElementById(anchor.slice(1)) ?? page.querySelector("article");
  const words = wordsFound(wordsOf(root), stems);
  let passage = bestPassage(root, words) ?? root.querySelector("p") ?? root;
  if (passage.matches("h1, h2, h3")) passage = passage.parentNode.querySelector("p") ?? passage;
  const summary = excerpt(passage, words);

  // The words travel in the link, which also works in a new tab. Sphinx would store them instead.
  localStorage.removeItem("sphinx_highlight_terms");
  // By the time the page is settled, Sphinx has put the summary beside its link.
  settled.then(() => {
    summary.parentNode.querySelector("a").search = new URLSearchParams({
      highlight: words.join(" "),
    });
    MathJax.typesetPromise([summary]);
  });
  return summary;
};
