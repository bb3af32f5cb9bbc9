// Take the reader to the place that a link or a search result names.

// The page keeps changing height until its pictures, mathematics and fonts are all in.
const settled = new Promise((done) => addEventListener("load", done))
  .then(() => window.MathJax?.startup?.promise)
  .then(() => document.fonts.ready);

// The text of a node, without the source of its formulas.
function wordsOf(node) {
  const copy = node.cloneNode(true);
  copy.querySelectorAll(".math, .headerlink").forEach((part) => part.replaceWith(" "));
  return copy.textContent.toLowerCase();
}

// The first passage with the most of these words. Prose is preferred to code.
function bestPassage(root, words) {
  const passages = [
    ...root.querySelectorAll("h1, h2, h3, p, dt, caption"),
    ...root.querySelectorAll("pre"),
  ];
  const scores = passages.map(wordsOf).map((text) => words.filter((w) => text.includes(w)).length);
  const best = Math.max(...scores);
  return best > 0 ? passages[scores.indexOf(best)] : null;
}

function unfold(node) {
  node.closest("details")?.setAttribute("open", "");
  node.closest(".toggle-hidden")?.querySelector(".toggle-button").click();
}

{
  // Sphinx takes the words out of the address once the page is parsed, so read them now.
  const words = new URLSearchParams(location.search).get("highlight")?.split(" ");
  // After Back or Reload the browser restores the reader's own place.
  let leaveAlone = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  for (const event of ["wheel", "touchmove", "keydown", "pointerdown"]) {
    addEventListener(event, () => (leaveAlone = true), { once: true, passive: true });
  }

  function arrive() {
    const article = document.querySelector("article");
    const named = document.getElementById(decodeURIComponent(location.hash.slice(1)));
    const target = named ?? (words && article && bestPassage(article, words));
    if (!target || leaveAlone) return;
    unfold(target);
    if (named) target.scrollIntoView();
    else {
      const word = target.querySelector(".highlighted") ?? target;
      word.scrollIntoView({ block: "center" });
    }
  }
  // The extra frame lets narrow.js fit the tables first.
  settled.then(() => requestAnimationFrame(arrive));
}
